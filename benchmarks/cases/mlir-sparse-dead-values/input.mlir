#map = affine_map<(d0, d1) -> (d0, d1)>
#map1 = affine_map<(d0, d1) -> (d0)>
#map2 = affine_map<(d0, d1) -> (d1)>
#sparse = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : compressed(nonunique), d1 : singleton) }>
#sparse1 = #sparse_tensor.encoding<{ map = (d0, d1) -> (d0 : dense, d1 : compressed) }>
module {
  func.func @normalise(%arg0: tensor<512x512xf32, #sparse>) -> tensor<512x512xf32, #sparse1> {
    %0 = sparse_tensor.convert %arg0 : tensor<512x512xf32, #sparse> to tensor<512x512xf32, #sparse1>
    %cst = arith.constant dense<1.000000e+00> : tensor<512xf32>
    %1 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%0 : tensor<512x512xf32, #sparse1>) outs(%cst : tensor<512xf32>) {
    ^bb0(%in: f32, %out: f32):
      %5 = arith.addf %in, %out : f32
      linalg.yield %5 : f32
    } -> tensor<512xf32>
    %2 = math.rsqrt %1 : tensor<512xf32>
    %3 = tensor.empty() : tensor<512x512xf32, #sparse1>
    %4 = linalg.generic {indexing_maps = [#map, #map1, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%0, %2, %2 : tensor<512x512xf32, #sparse1>, tensor<512xf32>, tensor<512xf32>) outs(%3 : tensor<512x512xf32, #sparse1>) {
    ^bb0(%in: f32, %in_0: f32, %in_1: f32, %out: f32):
      %5 = arith.mulf %in, %in_0 : f32
      %6 = arith.mulf %5, %in_1 : f32
      linalg.yield %6 : f32
    } -> tensor<512x512xf32, #sparse1>
    return %4 : tensor<512x512xf32, #sparse1>
  }
  func.func @layer0(%arg0: tensor<512x512xf32, #sparse1>, %arg1: tensor<512x96xf32>, %arg2: tensor<96x64xf32>, %arg3: tensor<64xf32>) -> tensor<512x64xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<512x64xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<512x64xf32>) -> tensor<512x64xf32>
    %2 = linalg.matmul ins(%arg1, %arg2 : tensor<512x96xf32>, tensor<96x64xf32>) outs(%1 : tensor<512x64xf32>) -> tensor<512x64xf32>
    %3 = tensor.empty() : tensor<512x512xf32, #sparse1>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<512xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%2 : tensor<512x64xf32>) outs(%cst_0 : tensor<512xf32>) {
    ^bb0(%in: f32, %out: f32):
      %8 = arith.addf %in, %out : f32
      linalg.yield %8 : f32
    } -> tensor<512xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %4 : tensor<512x512xf32, #sparse1>, tensor<512xf32>) outs(%3 : tensor<512x512xf32, #sparse1>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = arith.mulf %in, %in_1 : f32
      %9 = math.tanh %8 : f32
      linalg.yield %9 : f32
    } -> tensor<512x512xf32, #sparse1>
    %6 = linalg.matmul ins(%5, %2 : tensor<512x512xf32, #sparse1>, tensor<512x64xf32>) outs(%1 : tensor<512x64xf32>) -> tensor<512x64xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %arg3 : tensor<512x64xf32>, tensor<64xf32>) outs(%0 : tensor<512x64xf32>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = arith.addf %in, %in_1 : f32
      %9 = arith.maximumf %8, %cst : f32
      linalg.yield %9 : f32
    } -> tensor<512x64xf32>
    return %7 : tensor<512x64xf32>
  }
  func.func @layer1(%arg0: tensor<512x512xf32, #sparse1>, %arg1: tensor<512x64xf32>, %arg2: tensor<64x64xf32>, %arg3: tensor<64xf32>) -> tensor<512x64xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<512x64xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<512x64xf32>) -> tensor<512x64xf32>
    %2 = linalg.matmul ins(%arg1, %arg2 : tensor<512x64xf32>, tensor<64x64xf32>) outs(%1 : tensor<512x64xf32>) -> tensor<512x64xf32>
    %3 = tensor.empty() : tensor<512x512xf32, #sparse1>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<512xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%2 : tensor<512x64xf32>) outs(%cst_0 : tensor<512xf32>) {
    ^bb0(%in: f32, %out: f32):
      %8 = arith.addf %in, %out : f32
      linalg.yield %8 : f32
    } -> tensor<512xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %4 : tensor<512x512xf32, #sparse1>, tensor<512xf32>) outs(%3 : tensor<512x512xf32, #sparse1>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = arith.mulf %in, %in_1 : f32
      %9 = math.tanh %8 : f32
      linalg.yield %9 : f32
    } -> tensor<512x512xf32, #sparse1>
    %6 = linalg.matmul ins(%5, %2 : tensor<512x512xf32, #sparse1>, tensor<512x64xf32>) outs(%1 : tensor<512x64xf32>) -> tensor<512x64xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %arg3 : tensor<512x64xf32>, tensor<64xf32>) outs(%0 : tensor<512x64xf32>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = arith.addf %in, %in_1 : f32
      %9 = arith.maximumf %8, %cst : f32
      linalg.yield %9 : f32
    } -> tensor<512x64xf32>
    return %7 : tensor<512x64xf32>
  }
  func.func @layer2(%arg0: tensor<512x512xf32, #sparse1>, %arg1: tensor<512x64xf32>, %arg2: tensor<64x32xf32>, %arg3: tensor<32xf32>) -> tensor<512x32xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<512x32xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<512x32xf32>) -> tensor<512x32xf32>
    %2 = linalg.matmul ins(%arg1, %arg2 : tensor<512x64xf32>, tensor<64x32xf32>) outs(%1 : tensor<512x32xf32>) -> tensor<512x32xf32>
    %3 = tensor.empty() : tensor<512x512xf32, #sparse1>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<512xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%2 : tensor<512x32xf32>) outs(%cst_0 : tensor<512xf32>) {
    ^bb0(%in: f32, %out: f32):
      %8 = arith.addf %in, %out : f32
      linalg.yield %8 : f32
    } -> tensor<512xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %4 : tensor<512x512xf32, #sparse1>, tensor<512xf32>) outs(%3 : tensor<512x512xf32, #sparse1>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = arith.mulf %in, %in_1 : f32
      %9 = math.tanh %8 : f32
      linalg.yield %9 : f32
    } -> tensor<512x512xf32, #sparse1>
    %6 = linalg.matmul ins(%5, %2 : tensor<512x512xf32, #sparse1>, tensor<512x32xf32>) outs(%1 : tensor<512x32xf32>) -> tensor<512x32xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %arg3 : tensor<512x32xf32>, tensor<32xf32>) outs(%0 : tensor<512x32xf32>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = arith.addf %in, %in_1 : f32
      %9 = arith.maximumf %8, %cst : f32
      linalg.yield %9 : f32
    } -> tensor<512x32xf32>
    return %7 : tensor<512x32xf32>
  }
  func.func @layer3(%arg0: tensor<512x512xf32, #sparse1>, %arg1: tensor<512x32xf32>, %arg2: tensor<32x16xf32>, %arg3: tensor<16xf32>) -> tensor<512x16xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<512x16xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<512x16xf32>) -> tensor<512x16xf32>
    %2 = linalg.matmul ins(%arg1, %arg2 : tensor<512x32xf32>, tensor<32x16xf32>) outs(%1 : tensor<512x16xf32>) -> tensor<512x16xf32>
    %3 = tensor.empty() : tensor<512x512xf32, #sparse1>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<512xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%2 : tensor<512x16xf32>) outs(%cst_0 : tensor<512xf32>) {
    ^bb0(%in: f32, %out: f32):
      %8 = arith.addf %in, %out : f32
      linalg.yield %8 : f32
    } -> tensor<512xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %4 : tensor<512x512xf32, #sparse1>, tensor<512xf32>) outs(%3 : tensor<512x512xf32, #sparse1>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = sparse_tensor.unary %in : f32 to f32
       present = {
      ^bb0(%arg4: f32):
        %10 = math.exp %arg4 : f32
        sparse_tensor.yield %10 : f32
      }
       absent = {
      }
      %9 = arith.mulf %8, %in_1 : f32
      linalg.yield %9 : f32
    } -> tensor<512x512xf32, #sparse1>
    %6 = linalg.matmul ins(%5, %2 : tensor<512x512xf32, #sparse1>, tensor<512x16xf32>) outs(%1 : tensor<512x16xf32>) -> tensor<512x16xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %arg3 : tensor<512x16xf32>, tensor<16xf32>) outs(%0 : tensor<512x16xf32>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = arith.addf %in, %in_1 : f32
      %9 = arith.maximumf %8, %cst : f32
      linalg.yield %9 : f32
    } -> tensor<512x16xf32>
    return %7 : tensor<512x16xf32>
  }
  func.func @layer4(%arg0: tensor<512x512xf32, #sparse1>, %arg1: tensor<512x16xf32>, %arg2: tensor<16x8xf32>, %arg3: tensor<8xf32>) -> tensor<512x8xf32> {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = tensor.empty() : tensor<512x8xf32>
    %1 = linalg.fill ins(%cst : f32) outs(%0 : tensor<512x8xf32>) -> tensor<512x8xf32>
    %2 = linalg.matmul ins(%arg1, %arg2 : tensor<512x16xf32>, tensor<16x8xf32>) outs(%1 : tensor<512x8xf32>) -> tensor<512x8xf32>
    %3 = tensor.empty() : tensor<512x512xf32, #sparse1>
    %cst_0 = arith.constant dense<0.000000e+00> : tensor<512xf32>
    %4 = linalg.generic {indexing_maps = [#map, #map1], iterator_types = ["parallel", "reduction"]} ins(%2 : tensor<512x8xf32>) outs(%cst_0 : tensor<512xf32>) {
    ^bb0(%in: f32, %out: f32):
      %8 = arith.addf %in, %out : f32
      linalg.yield %8 : f32
    } -> tensor<512xf32>
    %5 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%arg0, %4 : tensor<512x512xf32, #sparse1>, tensor<512xf32>) outs(%3 : tensor<512x512xf32, #sparse1>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = arith.mulf %in, %in_1 : f32
      %9 = math.tanh %8 : f32
      linalg.yield %9 : f32
    } -> tensor<512x512xf32, #sparse1>
    %6 = linalg.matmul ins(%5, %2 : tensor<512x512xf32, #sparse1>, tensor<512x8xf32>) outs(%1 : tensor<512x8xf32>) -> tensor<512x8xf32>
    %7 = linalg.generic {indexing_maps = [#map, #map2, #map], iterator_types = ["parallel", "parallel"]} ins(%6, %arg3 : tensor<512x8xf32>, tensor<8xf32>) outs(%0 : tensor<512x8xf32>) {
    ^bb0(%in: f32, %in_1: f32, %out: f32):
      %8 = arith.addf %in, %in_1 : f32
      %9 = arith.maximumf %8, %cst : f32
      linalg.yield %9 : f32
    } -> tensor<512x8xf32>
    return %7 : tensor<512x8xf32>
  }
  func.func @statistics(%arg0: tensor<512x512xf32, #sparse1>) -> (f32, index, tensor<514x514xf32, #sparse1>, tensor<1024x512xf32, #sparse1>) {
    %cst = arith.constant 0.000000e+00 : f32
    %0 = sparse_tensor.number_of_entries %arg0 : tensor<512x512xf32, #sparse1>
    %1 = sparse_tensor.foreach in %arg0 init(%cst) : tensor<512x512xf32, #sparse1>, f32 -> f32 do {
    ^bb0(%arg1: index, %arg2: index, %arg3: f32, %arg4: f32):
      %3 = arith.addf %arg3, %arg4 : f32
      sparse_tensor.yield %3 : f32
    }
    %padded = tensor.pad %arg0 low[1, 1] high[1, 1] {
    ^bb0(%arg1: index, %arg2: index):
      tensor.yield %cst : f32
    } : tensor<512x512xf32, #sparse1> to tensor<514x514xf32, #sparse1>
    %2 = sparse_tensor.concatenate %arg0, %arg0 {dimension = 0 : index} : tensor<512x512xf32, #sparse1>, tensor<512x512xf32, #sparse1> to tensor<1024x512xf32, #sparse1>
    return %1, %0, %padded, %2 : f32, index, tensor<514x514xf32, #sparse1>, tensor<1024x512xf32, #sparse1>
  }
  func.func @forward(%arg0: tensor<512x512xf32, #sparse>, %arg1: tensor<512x96xf32>, %arg2: tensor<96x64xf32>, %arg3: tensor<64xf32>, %arg4: tensor<64x64xf32>, %arg5: tensor<64xf32>, %arg6: tensor<64x32xf32>, %arg7: tensor<32xf32>, %arg8: tensor<32x16xf32>, %arg9: tensor<16xf32>, %arg10: tensor<16x8xf32>, %arg11: tensor<8xf32>) -> tensor<512x8xf32> {
    %0 = call @normalise(%arg0) : (tensor<512x512xf32, #sparse>) -> tensor<512x512xf32, #sparse1>
    %1 = call @layer0(%0, %arg1, %arg2, %arg3) : (tensor<512x512xf32, #sparse1>, tensor<512x96xf32>, tensor<96x64xf32>, tensor<64xf32>) -> tensor<512x64xf32>
    %2 = call @layer1(%0, %1, %arg4, %arg5) : (tensor<512x512xf32, #sparse1>, tensor<512x64xf32>, tensor<64x64xf32>, tensor<64xf32>) -> tensor<512x64xf32>
    %3 = call @layer2(%0, %2, %arg6, %arg7) : (tensor<512x512xf32, #sparse1>, tensor<512x64xf32>, tensor<64x32xf32>, tensor<32xf32>) -> tensor<512x32xf32>
    %4 = call @layer3(%0, %3, %arg8, %arg9) : (tensor<512x512xf32, #sparse1>, tensor<512x32xf32>, tensor<32x16xf32>, tensor<16xf32>) -> tensor<512x16xf32>
    %5 = call @layer4(%0, %4, %arg10, %arg11) : (tensor<512x512xf32, #sparse1>, tensor<512x16xf32>, tensor<16x8xf32>, tensor<8xf32>) -> tensor<512x8xf32>
    return %5 : tensor<512x8xf32>
  }
}

