module @image_metrics {
  func.func @squared_error(%arg0: memref<?x?xi8>, %arg1: memref<?x?xi8>) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c0_i8 = arith.constant 0 : i8
    %cst = arith.constant 0.000000e+00 : f32
    %0 = vector.broadcast %cst : f32 to vector<8xf32>
    %dim = memref.dim %arg0, %c0 : memref<?x?xi8>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xi8>
    %1 = scf.parallel (%arg2) = (%c0) to (%dim) step (%c1) init (%cst) -> f32 {
      %2 = scf.for %arg3 = %c0 to %dim_0 step %c8 iter_args(%arg4 = %0) -> (vector<8xf32>) {
        %4 = vector.transfer_read %arg0[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %5 = vector.transfer_read %arg1[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %6 = arith.uitofp %4 : vector<8xi8> to vector<8xf32>
        %7 = arith.uitofp %5 : vector<8xi8> to vector<8xf32>
        %8 = arith.subf %6, %7 : vector<8xf32>
        %9 = arith.mulf %8, %8 : vector<8xf32>
        %10 = arith.addf %arg4, %9 : vector<8xf32>
        scf.yield %10 : vector<8xf32>
      }
      %3 = vector.reduction <add>, %2 : vector<8xf32> into f32
      scf.reduce(%3 : f32) {
      ^bb0(%arg3: f32, %arg4: f32):
        %4 = arith.addf %arg3, %arg4 : f32
        scf.reduce.return %4 : f32
      }
    }
    return %1 : f32
  }
  func.func @peak_error(%arg0: memref<?x?xi8>, %arg1: memref<?x?xi8>) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c0_i8 = arith.constant 0 : i8
    %cst = arith.constant 0.000000e+00 : f32
    %0 = vector.broadcast %cst : f32 to vector<8xf32>
    %dim = memref.dim %arg0, %c0 : memref<?x?xi8>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xi8>
    %1 = scf.parallel (%arg2) = (%c0) to (%dim) step (%c1) init (%cst) -> f32 {
      %2 = scf.for %arg3 = %c0 to %dim_0 step %c8 iter_args(%arg4 = %0) -> (vector<8xf32>) {
        %4 = vector.transfer_read %arg0[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %5 = vector.transfer_read %arg1[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %6 = arith.uitofp %4 : vector<8xi8> to vector<8xf32>
        %7 = arith.uitofp %5 : vector<8xi8> to vector<8xf32>
        %8 = arith.subf %6, %7 : vector<8xf32>
        %9 = math.absf %8 : vector<8xf32>
        %10 = arith.maximumf %arg4, %9 : vector<8xf32>
        scf.yield %10 : vector<8xf32>
      }
      %3 = vector.reduction <maximumf>, %2 : vector<8xf32> into f32
      scf.reduce(%3 : f32) {
      ^bb0(%arg3: f32, %arg4: f32):
        %4 = arith.cmpf ogt, %arg3, %arg4 : f32
        %5 = arith.select %4, %arg3, %arg4 : f32
        scf.reduce.return %5 : f32
      }
    }
    return %1 : f32
  }
  func.func @absolute_error(%arg0: memref<?x?xi8>, %arg1: memref<?x?xi8>) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c0_i8 = arith.constant 0 : i8
    %cst = arith.constant 0.000000e+00 : f32
    %0 = vector.broadcast %cst : f32 to vector<8xf32>
    %dim = memref.dim %arg0, %c0 : memref<?x?xi8>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xi8>
    %1 = scf.parallel (%arg2) = (%c0) to (%dim) step (%c1) init (%cst) -> f32 {
      %2 = scf.for %arg3 = %c0 to %dim_0 step %c8 iter_args(%arg4 = %0) -> (vector<8xf32>) {
        %4 = vector.transfer_read %arg0[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %5 = vector.transfer_read %arg1[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %6 = arith.uitofp %4 : vector<8xi8> to vector<8xf32>
        %7 = arith.uitofp %5 : vector<8xi8> to vector<8xf32>
        %8 = arith.subf %6, %7 : vector<8xf32>
        %9 = math.absf %8 : vector<8xf32>
        %10 = arith.addf %arg4, %9 : vector<8xf32>
        scf.yield %10 : vector<8xf32>
      }
      %3 = vector.reduction <add>, %2 : vector<8xf32> into f32
      scf.reduce(%3 : f32) {
      ^bb0(%arg3: f32, %arg4: f32):
        %4 = arith.addf %arg3, %arg4 : f32
        scf.reduce.return %4 : f32
      }
    }
    return %1 : f32
  }
  func.func @changed_pixels(%arg0: memref<?x?xi8>, %arg1: memref<?x?xi8>) -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c0_i8 = arith.constant 0 : i8
    %c0_i32 = arith.constant 0 : i32
    %0 = vector.broadcast %c0_i32 : i32 to vector<8xi32>
    %dim = memref.dim %arg0, %c0 : memref<?x?xi8>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xi8>
    %1 = scf.parallel (%arg2) = (%c0) to (%dim) step (%c1) init (%c0_i32) -> i32 {
      %2 = scf.for %arg3 = %c0 to %dim_0 step %c8 iter_args(%arg4 = %0) -> (vector<8xi32>) {
        %4 = vector.transfer_read %arg0[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %5 = vector.transfer_read %arg1[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %6 = arith.extui %4 : vector<8xi8> to vector<8xi32>
        %7 = arith.extui %5 : vector<8xi8> to vector<8xi32>
        %8 = arith.cmpi ne, %6, %7 : vector<8xi32>
        %9 = arith.extui %8 : vector<8xi1> to vector<8xi32>
        %10 = arith.addi %arg4, %9 : vector<8xi32>
        scf.yield %10 : vector<8xi32>
      }
      %3 = vector.reduction <add>, %2 : vector<8xi32> into i32
      scf.reduce(%3 : i32) {
      ^bb0(%arg3: i32, %arg4: i32):
        %4 = arith.addi %arg3, %arg4 : i32
        scf.reduce.return %4 : i32
      }
    }
    return %1 : i32
  }
  func.func @block_distance(%arg0: memref<?x?xi8>, %arg1: memref<?x?xi8>) -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c0_i8 = arith.constant 0 : i8
    %c0_i32 = arith.constant 0 : i32
    %0 = vector.broadcast %c0_i32 : i32 to vector<8xi32>
    %dim = memref.dim %arg0, %c0 : memref<?x?xi8>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xi8>
    %1 = scf.parallel (%arg2) = (%c0) to (%dim) step (%c1) init (%0) -> vector<8xi32> {
      %3 = scf.for %arg3 = %c0 to %dim_0 step %c8 iter_args(%arg4 = %0) -> (vector<8xi32>) {
        %4 = vector.transfer_read %arg0[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %5 = vector.transfer_read %arg1[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %6 = arith.extui %4 : vector<8xi8> to vector<8xi32>
        %7 = arith.extui %5 : vector<8xi8> to vector<8xi32>
        %8 = arith.subi %6, %7 : vector<8xi32>
        %9 = math.absi %8 : vector<8xi32>
        %10 = arith.addi %arg4, %9 : vector<8xi32>
        scf.yield %10 : vector<8xi32>
      }
      scf.reduce(%3 : vector<8xi32>) {
      ^bb0(%arg3: vector<8xi32>, %arg4: vector<8xi32>):
        %4 = arith.addi %arg3, %arg4 : vector<8xi32>
        scf.reduce.return %4 : vector<8xi32>
      }
    }
    %2 = vector.reduction <add>, %1 : vector<8xi32> into i32
    return %2 : i32
  }
  func.func @touched_bits(%arg0: memref<?x?xi8>, %arg1: memref<?x?xi8>) -> i32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c0_i8 = arith.constant 0 : i8
    %c0_i32 = arith.constant 0 : i32
    %0 = vector.broadcast %c0_i32 : i32 to vector<8xi32>
    %dim = memref.dim %arg0, %c0 : memref<?x?xi8>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xi8>
    %1 = scf.parallel (%arg2) = (%c0) to (%dim) step (%c1) init (%c0_i32) -> i32 {
      %2 = scf.for %arg3 = %c0 to %dim_0 step %c8 iter_args(%arg4 = %0) -> (vector<8xi32>) {
        %4 = vector.transfer_read %arg0[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %5 = vector.transfer_read %arg1[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %6 = arith.extui %4 : vector<8xi8> to vector<8xi32>
        %7 = arith.extui %5 : vector<8xi8> to vector<8xi32>
        %8 = arith.xori %6, %7 : vector<8xi32>
        %9 = arith.ori %arg4, %8 : vector<8xi32>
        scf.yield %9 : vector<8xi32>
      }
      %3 = vector.reduction <or>, %2 : vector<8xi32> into i32
      scf.reduce(%3 : i32) {
      ^bb0(%arg3: i32, %arg4: i32):
        %4 = arith.ori %arg3, %arg4 : i32
        scf.reduce.return %4 : i32
      }
    }
    return %1 : i32
  }
  func.func @correlation(%arg0: memref<?x?xi8>, %arg1: memref<?x?xi8>) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %c0_i8 = arith.constant 0 : i8
    %cst = arith.constant 0.000000e+00 : f32
    %0 = vector.broadcast %cst : f32 to vector<8xf32>
    %dim = memref.dim %arg0, %c0 : memref<?x?xi8>
    %dim_0 = memref.dim %arg0, %c1 : memref<?x?xi8>
    %1 = scf.parallel (%arg2) = (%c0) to (%dim) step (%c1) init (%cst) -> f32 {
      %2 = scf.for %arg3 = %c0 to %dim_0 step %c8 iter_args(%arg4 = %0) -> (vector<8xf32>) {
        %4 = vector.transfer_read %arg0[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %5 = vector.transfer_read %arg1[%arg2, %arg3], %c0_i8 : memref<?x?xi8>, vector<8xi8>
        %6 = arith.uitofp %4 : vector<8xi8> to vector<8xf32>
        %7 = arith.uitofp %5 : vector<8xi8> to vector<8xf32>
        %8 = arith.mulf %6, %7 : vector<8xf32>
        %9 = arith.addf %arg4, %8 : vector<8xf32>
        scf.yield %9 : vector<8xf32>
      }
      %3 = vector.reduction <add>, %2 : vector<8xf32> into f32
      scf.reduce(%3 : f32) {
      ^bb0(%arg3: f32, %arg4: f32):
        %4 = arith.addf %arg3, %arg4 : f32
        scf.reduce.return %4 : f32
      }
    }
    return %1 : f32
  }
  func.func @compare(%arg0: memref<?x?xi8>, %arg1: memref<?x?xi8>, %arg2: f32, %arg3: memref<7xf32>) {
    %c0 = arith.constant 0 : index
    %0 = call @squared_error(%arg0, %arg1) : (memref<?x?xi8>, memref<?x?xi8>) -> f32
    %1 = arith.divf %0, %arg2 : f32
    memref.store %1, %arg3[%c0] : memref<7xf32>
    %c1 = arith.constant 1 : index
    %2 = call @peak_error(%arg0, %arg1) : (memref<?x?xi8>, memref<?x?xi8>) -> f32
    %3 = math.log10 %2 : f32
    memref.store %3, %arg3[%c1] : memref<7xf32>
    %c2 = arith.constant 2 : index
    %4 = call @absolute_error(%arg0, %arg1) : (memref<?x?xi8>, memref<?x?xi8>) -> f32
    %5 = arith.divf %4, %arg2 : f32
    memref.store %5, %arg3[%c2] : memref<7xf32>
    %c3 = arith.constant 3 : index
    %6 = call @changed_pixels(%arg0, %arg1) : (memref<?x?xi8>, memref<?x?xi8>) -> i32
    %7 = arith.uitofp %6 : i32 to f32
    memref.store %7, %arg3[%c3] : memref<7xf32>
    %c4 = arith.constant 4 : index
    %8 = call @block_distance(%arg0, %arg1) : (memref<?x?xi8>, memref<?x?xi8>) -> i32
    %9 = arith.uitofp %8 : i32 to f32
    memref.store %9, %arg3[%c4] : memref<7xf32>
    %c5 = arith.constant 5 : index
    %10 = call @touched_bits(%arg0, %arg1) : (memref<?x?xi8>, memref<?x?xi8>) -> i32
    %11 = arith.uitofp %10 : i32 to f32
    memref.store %11, %arg3[%c5] : memref<7xf32>
    %c6 = arith.constant 6 : index
    %12 = call @correlation(%arg0, %arg1) : (memref<?x?xi8>, memref<?x?xi8>) -> f32
    %13 = arith.divf %12, %arg2 : f32
    memref.store %13, %arg3[%c6] : memref<7xf32>
    return
  }
}

