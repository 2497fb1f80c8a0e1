module @exposure_control {
  func.func @preview(%frame: tensor<1x48x64x3xui8>, %history: tensor<1x48x64x3xf32>) -> (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) {
    %1 = builtin.unrealized_conversion_cast %frame : tensor<1x48x64x3xui8> to tensor<1x48x64x3xi8>
    %2 = tosa.cast %1 : (tensor<1x48x64x3xi8>) -> tensor<1x48x64x3xi32>
    %3 = "tosa.const"() <{values = dense<255> : tensor<1x1x1x1xi32>}> : () -> tensor<1x1x1x1xi32>
    %4 = tosa.bitwise_and %2, %3 : (tensor<1x48x64x3xi32>, tensor<1x1x1x1xi32>) -> tensor<1x48x64x3xi32>
    %5 = tosa.cast %4 : (tensor<1x48x64x3xi32>) -> tensor<1x48x64x3xf32>
    %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %7 = tosa.reduce_max %5 {axis = 1 : i32} : (tensor<1x48x64x3xf32>) -> tensor<1x1x64x3xf32>
    %8 = tosa.reduce_max %7 {axis = 2 : i32} : (tensor<1x1x64x3xf32>) -> tensor<1x1x1x3xf32>
    %9 = tosa.reduce_min %5 {axis = 1 : i32} : (tensor<1x48x64x3xf32>) -> tensor<1x1x64x3xf32>
    %10 = tosa.reduce_min %9 {axis = 2 : i32} : (tensor<1x1x64x3xf32>) -> tensor<1x1x1x3xf32>
    %11 = tosa.sub %5, %10 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xf32>
    %12 = tosa.reciprocal %8 : (tensor<1x1x1x3xf32>) -> tensor<1x1x1x3xf32>
    %13 = tosa.mul %11, %12, %6 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x48x64x3xf32>
    %14 = tosa.reduce_sum %13 {axis = 1 : i32} : (tensor<1x48x64x3xf32>) -> tensor<1x1x64x3xf32>
    %15 = tosa.reduce_sum %14 {axis = 2 : i32} : (tensor<1x1x64x3xf32>) -> tensor<1x1x1x3xf32>
    %16 = "tosa.const"() <{values = dense<3.255208e-04> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %17 = tosa.mul %15, %16, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %18 = tosa.sub %13, %17 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xf32>
    %19 = "tosa.const"() <{values = dense<[[[[0.4107, 0.8514, 0.4874]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %20 = tosa.mul %18, %19, %6 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x48x64x3xf32>
    %21 = tosa.tanh %20 : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %22 = tosa.add %21, %17 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xf32>
    %23 = tosa.clamp %22 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %24 = tosa.reduce_sum %23 {axis = 1 : i32} : (tensor<1x48x64x3xf32>) -> tensor<1x1x64x3xf32>
    %25 = tosa.reduce_sum %24 {axis = 2 : i32} : (tensor<1x1x64x3xf32>) -> tensor<1x1x1x3xf32>
    %26 = "tosa.const"() <{values = dense<3.255208e-04> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %27 = tosa.mul %25, %26, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %28 = tosa.sub %23, %27 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xf32>
    %29 = "tosa.const"() <{values = dense<[[[[1.2576, 0.4664, 1.4201]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %30 = tosa.mul %28, %29, %6 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x48x64x3xf32>
    %31 = tosa.tanh %30 : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %32 = tosa.sub %31, %history : (tensor<1x48x64x3xf32>, tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %33 = tosa.abs %32 : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %34 = "tosa.const"() <{values = dense<[[[[1.2605, 1.2293, 1.2206]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %35 = tosa.greater %33, %34 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xi1>
    %36 = tosa.select %35, %31, %history : (tensor<1x48x64x3xi1>, tensor<1x48x64x3xf32>, tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %37 = tosa.add %36, %27 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xf32>
    %38 = tosa.clamp %37 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %39 = tosa.reduce_sum %38 {axis = 1 : i32} : (tensor<1x48x64x3xf32>) -> tensor<1x1x64x3xf32>
    %40 = tosa.reduce_sum %39 {axis = 2 : i32} : (tensor<1x1x64x3xf32>) -> tensor<1x1x1x3xf32>
    %41 = "tosa.const"() <{values = dense<3.255208e-04> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %42 = tosa.mul %40, %41, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %43 = tosa.sub %38, %42 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xf32>
    %44 = "tosa.const"() <{values = dense<[[[[0.3708, 0.5338, 0.9778]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %45 = tosa.mul %43, %44, %6 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x48x64x3xf32>
    %46 = tosa.erf %45 : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %47 = tosa.add %46, %42 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xf32>
    %48 = tosa.clamp %47 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %49 = tosa.reduce_sum %48 {axis = 1 : i32} : (tensor<1x48x64x3xf32>) -> tensor<1x1x64x3xf32>
    %50 = tosa.reduce_sum %49 {axis = 2 : i32} : (tensor<1x1x64x3xf32>) -> tensor<1x1x1x3xf32>
    %51 = "tosa.const"() <{values = dense<3.255208e-04> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %52 = tosa.mul %50, %51, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %53 = tosa.sub %48, %52 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xf32>
    %54 = "tosa.const"() <{values = dense<[[[[1.4453, 1.2879, 0.6214]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %55 = tosa.mul %53, %54, %6 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x48x64x3xf32>
    %56 = tosa.erf %55 : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %57 = tosa.sub %56, %history : (tensor<1x48x64x3xf32>, tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %58 = tosa.abs %57 : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %59 = "tosa.const"() <{values = dense<[[[[0.5724, 0.6431, 0.4484]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %60 = tosa.greater %58, %59 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xi1>
    %61 = tosa.select %60, %56, %history : (tensor<1x48x64x3xi1>, tensor<1x48x64x3xf32>, tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    %62 = tosa.add %61, %52 : (tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x48x64x3xf32>
    %63 = tosa.clamp %62 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x48x64x3xf32>) -> tensor<1x48x64x3xf32>
    return %63, %52 : tensor<1x48x64x3xf32>, tensor<1x1x1x3xf32>
  }
  func.func @still(%frame: tensor<1x96x128x3xui8>, %history: tensor<1x96x128x3xf32>) -> (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) {
    %1 = builtin.unrealized_conversion_cast %frame : tensor<1x96x128x3xui8> to tensor<1x96x128x3xi8>
    %2 = tosa.cast %1 : (tensor<1x96x128x3xi8>) -> tensor<1x96x128x3xi32>
    %3 = "tosa.const"() <{values = dense<255> : tensor<1x1x1x1xi32>}> : () -> tensor<1x1x1x1xi32>
    %4 = tosa.bitwise_and %2, %3 : (tensor<1x96x128x3xi32>, tensor<1x1x1x1xi32>) -> tensor<1x96x128x3xi32>
    %5 = tosa.cast %4 : (tensor<1x96x128x3xi32>) -> tensor<1x96x128x3xf32>
    %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %7 = tosa.reduce_max %frame {axis = 1 : i32} : (tensor<1x96x128x3xui8>) -> tensor<1x1x128x3xui8>
    %8 = tosa.reduce_max %7 {axis = 2 : i32} : (tensor<1x1x128x3xui8>) -> tensor<1x1x1x3xui8>
    %9 = builtin.unrealized_conversion_cast %8 : tensor<1x1x1x3xui8> to tensor<1x1x1x3xi8>
    %10 = tosa.cast %9 : (tensor<1x1x1x3xi8>) -> tensor<1x1x1x3xi32>
    %11 = "tosa.const"() <{values = dense<255> : tensor<1x1x1x1xi32>}> : () -> tensor<1x1x1x1xi32>
    %12 = tosa.bitwise_and %10, %11 : (tensor<1x1x1x3xi32>, tensor<1x1x1x1xi32>) -> tensor<1x1x1x3xi32>
    %13 = tosa.cast %12 : (tensor<1x1x1x3xi32>) -> tensor<1x1x1x3xf32>
    %14 = tosa.reduce_min %5 {axis = 1 : i32} : (tensor<1x96x128x3xf32>) -> tensor<1x1x128x3xf32>
    %15 = tosa.reduce_min %14 {axis = 2 : i32} : (tensor<1x1x128x3xf32>) -> tensor<1x1x1x3xf32>
    %16 = tosa.sub %5, %15 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xf32>
    %17 = tosa.reciprocal %13 : (tensor<1x1x1x3xf32>) -> tensor<1x1x1x3xf32>
    %18 = tosa.mul %16, %17, %6 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x96x128x3xf32>
    %19 = tosa.reduce_sum %18 {axis = 1 : i32} : (tensor<1x96x128x3xf32>) -> tensor<1x1x128x3xf32>
    %20 = tosa.reduce_sum %19 {axis = 2 : i32} : (tensor<1x1x128x3xf32>) -> tensor<1x1x1x3xf32>
    %21 = "tosa.const"() <{values = dense<8.138021e-05> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %22 = tosa.mul %20, %21, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %23 = tosa.sub %18, %22 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xf32>
    %24 = "tosa.const"() <{values = dense<[[[[0.4463, 0.4920, 1.4224]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %25 = tosa.mul %23, %24, %6 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x96x128x3xf32>
    %26 = tosa.erf %25 : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %27 = tosa.add %26, %22 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xf32>
    %28 = tosa.clamp %27 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %29 = tosa.reduce_sum %28 {axis = 1 : i32} : (tensor<1x96x128x3xf32>) -> tensor<1x1x128x3xf32>
    %30 = tosa.reduce_sum %29 {axis = 2 : i32} : (tensor<1x1x128x3xf32>) -> tensor<1x1x1x3xf32>
    %31 = "tosa.const"() <{values = dense<8.138021e-05> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %32 = tosa.mul %30, %31, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %33 = tosa.sub %28, %32 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xf32>
    %34 = "tosa.const"() <{values = dense<[[[[1.2766, 0.1101, 0.5087]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %35 = tosa.mul %33, %34, %6 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x96x128x3xf32>
    %36 = tosa.erf %35 : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %37 = tosa.sub %36, %history : (tensor<1x96x128x3xf32>, tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %38 = tosa.abs %37 : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %39 = "tosa.const"() <{values = dense<[[[[1.3352, 1.2873, 0.8117]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %40 = tosa.greater %38, %39 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xi1>
    %41 = tosa.select %40, %36, %history : (tensor<1x96x128x3xi1>, tensor<1x96x128x3xf32>, tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %42 = tosa.add %41, %32 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xf32>
    %43 = tosa.clamp %42 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %44 = tosa.reduce_sum %43 {axis = 1 : i32} : (tensor<1x96x128x3xf32>) -> tensor<1x1x128x3xf32>
    %45 = tosa.reduce_sum %44 {axis = 2 : i32} : (tensor<1x1x128x3xf32>) -> tensor<1x1x1x3xf32>
    %46 = "tosa.const"() <{values = dense<8.138021e-05> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %47 = tosa.mul %45, %46, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %48 = tosa.sub %43, %47 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xf32>
    %49 = "tosa.const"() <{values = dense<[[[[0.6795, 0.9385, 0.7035]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %50 = tosa.mul %48, %49, %6 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x96x128x3xf32>
    %51 = tosa.tanh %50 : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %52 = tosa.add %51, %47 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xf32>
    %53 = tosa.clamp %52 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %54 = tosa.reduce_sum %53 {axis = 1 : i32} : (tensor<1x96x128x3xf32>) -> tensor<1x1x128x3xf32>
    %55 = tosa.reduce_sum %54 {axis = 2 : i32} : (tensor<1x1x128x3xf32>) -> tensor<1x1x1x3xf32>
    %56 = "tosa.const"() <{values = dense<8.138021e-05> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %57 = tosa.mul %55, %56, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %58 = tosa.sub %53, %57 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xf32>
    %59 = "tosa.const"() <{values = dense<[[[[0.4265, 0.4635, 1.2163]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %60 = tosa.mul %58, %59, %6 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x96x128x3xf32>
    %61 = tosa.tanh %60 : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %62 = tosa.sub %61, %history : (tensor<1x96x128x3xf32>, tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %63 = tosa.abs %62 : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %64 = "tosa.const"() <{values = dense<[[[[0.1649, 0.9769, 0.4926]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %65 = tosa.greater %63, %64 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xi1>
    %66 = tosa.select %65, %61, %history : (tensor<1x96x128x3xi1>, tensor<1x96x128x3xf32>, tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    %67 = tosa.add %66, %57 : (tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x96x128x3xf32>
    %68 = tosa.clamp %67 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x96x128x3xf32>) -> tensor<1x96x128x3xf32>
    return %68, %57 : tensor<1x96x128x3xf32>, tensor<1x1x1x3xf32>
  }
  func.func @video(%frame: tensor<1x72x96x3xui8>, %history: tensor<1x72x96x3xf32>) -> (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) {
    %1 = builtin.unrealized_conversion_cast %frame : tensor<1x72x96x3xui8> to tensor<1x72x96x3xi8>
    %2 = tosa.cast %1 : (tensor<1x72x96x3xi8>) -> tensor<1x72x96x3xi32>
    %3 = "tosa.const"() <{values = dense<255> : tensor<1x1x1x1xi32>}> : () -> tensor<1x1x1x1xi32>
    %4 = tosa.bitwise_and %2, %3 : (tensor<1x72x96x3xi32>, tensor<1x1x1x1xi32>) -> tensor<1x72x96x3xi32>
    %5 = tosa.cast %4 : (tensor<1x72x96x3xi32>) -> tensor<1x72x96x3xf32>
    %6 = "tosa.const"() <{values = dense<0> : tensor<1xi8>}> : () -> tensor<1xi8>
    %7 = tosa.reduce_max %5 {axis = 1 : i32} : (tensor<1x72x96x3xf32>) -> tensor<1x1x96x3xf32>
    %8 = tosa.reduce_max %7 {axis = 2 : i32} : (tensor<1x1x96x3xf32>) -> tensor<1x1x1x3xf32>
    %9 = tosa.reduce_min %5 {axis = 1 : i32} : (tensor<1x72x96x3xf32>) -> tensor<1x1x96x3xf32>
    %10 = tosa.reduce_min %9 {axis = 2 : i32} : (tensor<1x1x96x3xf32>) -> tensor<1x1x1x3xf32>
    %11 = tosa.sub %5, %10 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xf32>
    %12 = tosa.reciprocal %8 : (tensor<1x1x1x3xf32>) -> tensor<1x1x1x3xf32>
    %13 = tosa.mul %11, %12, %6 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x72x96x3xf32>
    %14 = tosa.reduce_sum %13 {axis = 1 : i32} : (tensor<1x72x96x3xf32>) -> tensor<1x1x96x3xf32>
    %15 = tosa.reduce_sum %14 {axis = 2 : i32} : (tensor<1x1x96x3xf32>) -> tensor<1x1x1x3xf32>
    %16 = "tosa.const"() <{values = dense<1.446759e-04> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %17 = tosa.mul %15, %16, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %18 = tosa.sub %13, %17 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xf32>
    %19 = "tosa.const"() <{values = dense<[[[[0.8485, 0.7597, 0.5800]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %20 = tosa.mul %18, %19, %6 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x72x96x3xf32>
    %21 = tosa.erf %20 : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %22 = tosa.add %21, %17 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xf32>
    %23 = tosa.clamp %22 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %24 = tosa.reduce_sum %23 {axis = 1 : i32} : (tensor<1x72x96x3xf32>) -> tensor<1x1x96x3xf32>
    %25 = tosa.reduce_sum %24 {axis = 2 : i32} : (tensor<1x1x96x3xf32>) -> tensor<1x1x1x3xf32>
    %26 = "tosa.const"() <{values = dense<1.446759e-04> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %27 = tosa.mul %25, %26, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %28 = tosa.sub %23, %27 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xf32>
    %29 = "tosa.const"() <{values = dense<[[[[0.3738, 0.6779, 0.3837]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %30 = tosa.mul %28, %29, %6 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x72x96x3xf32>
    %31 = tosa.erf %30 : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %32 = tosa.sub %31, %history : (tensor<1x72x96x3xf32>, tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %33 = tosa.abs %32 : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %34 = "tosa.const"() <{values = dense<[[[[0.7176, 0.3572, 0.7103]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %35 = tosa.greater %33, %34 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xi1>
    %36 = tosa.select %35, %31, %history : (tensor<1x72x96x3xi1>, tensor<1x72x96x3xf32>, tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %37 = tosa.add %36, %27 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xf32>
    %38 = tosa.clamp %37 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %39 = tosa.reduce_sum %38 {axis = 1 : i32} : (tensor<1x72x96x3xf32>) -> tensor<1x1x96x3xf32>
    %40 = tosa.reduce_sum %39 {axis = 2 : i32} : (tensor<1x1x96x3xf32>) -> tensor<1x1x1x3xf32>
    %41 = "tosa.const"() <{values = dense<1.446759e-04> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %42 = tosa.mul %40, %41, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %43 = tosa.sub %38, %42 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xf32>
    %44 = "tosa.const"() <{values = dense<[[[[0.9243, 0.9882, 0.3782]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %45 = tosa.mul %43, %44, %6 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x72x96x3xf32>
    %46 = tosa.sigmoid %45 : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %47 = tosa.add %46, %42 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xf32>
    %48 = tosa.clamp %47 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %49 = tosa.reduce_sum %48 {axis = 1 : i32} : (tensor<1x72x96x3xf32>) -> tensor<1x1x96x3xf32>
    %50 = tosa.reduce_sum %49 {axis = 2 : i32} : (tensor<1x1x96x3xf32>) -> tensor<1x1x1x3xf32>
    %51 = "tosa.const"() <{values = dense<1.446759e-04> : tensor<1x1x1x1xf32>}> : () -> tensor<1x1x1x1xf32>
    %52 = tosa.mul %50, %51, %6 : (tensor<1x1x1x3xf32>, tensor<1x1x1x1xf32>, tensor<1xi8>) -> tensor<1x1x1x3xf32>
    %53 = tosa.sub %48, %52 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xf32>
    %54 = "tosa.const"() <{values = dense<[[[[0.2414, 0.1863, 0.4204]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %55 = tosa.mul %53, %54, %6 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>, tensor<1xi8>) -> tensor<1x72x96x3xf32>
    %56 = tosa.erf %55 : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %57 = tosa.sub %56, %history : (tensor<1x72x96x3xf32>, tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %58 = tosa.abs %57 : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %59 = "tosa.const"() <{values = dense<[[[[0.9616, 0.4324, 0.5635]]]]> : tensor<1x1x1x3xf32>}> : () -> tensor<1x1x1x3xf32>
    %60 = tosa.greater %58, %59 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xi1>
    %61 = tosa.select %60, %56, %history : (tensor<1x72x96x3xi1>, tensor<1x72x96x3xf32>, tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    %62 = tosa.add %61, %52 : (tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>) -> tensor<1x72x96x3xf32>
    %63 = tosa.clamp %62 {min_val = 0.0 : f32, max_val = 1.0 : f32} : (tensor<1x72x96x3xf32>) -> tensor<1x72x96x3xf32>
    return %63, %52 : tensor<1x72x96x3xf32>, tensor<1x1x1x3xf32>
  }
}
