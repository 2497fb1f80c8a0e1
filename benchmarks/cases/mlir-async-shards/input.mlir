module {
  memref.global "private" constant @taps : memref<8xf32> = dense<[2.000000e-02, 8.000000e-02, 1.700000e-01, 2.300000e-01, 2.300000e-01, 1.700000e-01, 8.000000e-02, 2.000000e-02]>
  func.func private @publish(index, f32)
  func.func @process_voice(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: f32, %arg3: i1, %arg4: index) -> !async.token {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %cst = arith.constant 0.000000e+00 : f32
    %dim = memref.dim %arg1, %c0 : memref<?xf32>
    %0 = arith.cmpi sgt, %dim, %c0 : index
    cf.assert %0, "empty frame"
    %alloc = memref.alloc(%dim) : memref<?xf32>
    %token = async.execute {
      %1 = memref.get_global @taps : memref<8xf32>
      %2 = vector.load %1[%c0] : memref<8xf32>, vector<8xf32>
      scf.for %arg5 = %c0 to %dim step %c1 {
        %3 = vector.transfer_read %arg0[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = arith.mulf %3, %2 : vector<8xf32>
        %5 = vector.reduction <add>, %4 : vector<8xf32> into f32
        memref.store %5, %alloc[%arg5] : memref<?xf32>
      }
      async.yield
    }
    %token_0, %bodyResults = async.execute [%token] -> !async.value<f32> {
      %1 = scf.for %arg5 = %c0 to %dim step %c8 iter_args(%arg6 = %cst) -> (f32) {
        %3 = vector.transfer_read %alloc[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = math.absf %3 : vector<8xf32>
        %5 = vector.reduction <add>, %4, %arg6 : vector<8xf32> into f32
        scf.yield %5 : f32
      }
      %2 = arith.cmpf ord, %1, %1 : f32
      cf.assert %2, "frame holds a NaN"
      async.yield %1 : f32
    }
    %token_1 = async.execute [%token_0] (%bodyResults as %arg5: !async.value<f32>) {
      %1 = scf.if %arg3 -> (f32) {
        %cst_2 = arith.constant 9.99999997E-7 : f32
        %2 = arith.maximumf %arg5, %cst_2 : f32
        %3 = arith.divf %arg2, %2 : f32
        scf.yield %3 : f32
      } else {
        scf.yield %arg2 : f32
      }
      scf.for %arg6 = %c0 to %dim step %c1 {
        %2 = memref.load %alloc[%arg6] : memref<?xf32>
        %3 = arith.mulf %2, %1 : f32
        memref.store %3, %arg1[%arg6] : memref<?xf32>
      }
      func.call @publish(%arg4, %1) : (index, f32) -> ()
      memref.dealloc %alloc : memref<?xf32>
      async.yield
    }
    return %token_1 : !async.token
  }
  func.func @process_music(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: f32, %arg3: i1, %arg4: index) -> !async.token {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %cst = arith.constant 0.000000e+00 : f32
    %dim = memref.dim %arg1, %c0 : memref<?xf32>
    %0 = arith.cmpi sgt, %dim, %c0 : index
    cf.assert %0, "empty frame"
    %alloc = memref.alloc(%dim) : memref<?xf32>
    %token = async.execute {
      %1 = memref.get_global @taps : memref<8xf32>
      %2 = vector.load %1[%c0] : memref<8xf32>, vector<8xf32>
      scf.for %arg5 = %c0 to %dim step %c1 {
        %3 = vector.transfer_read %arg0[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = arith.mulf %3, %2 : vector<8xf32>
        %5 = vector.reduction <add>, %4 : vector<8xf32> into f32
        memref.store %5, %alloc[%arg5] : memref<?xf32>
      }
      async.yield
    }
    %token_0, %bodyResults = async.execute [%token] -> !async.value<f32> {
      %1 = scf.for %arg5 = %c0 to %dim step %c8 iter_args(%arg6 = %cst) -> (f32) {
        %3 = vector.transfer_read %alloc[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = math.tanh %3 : vector<8xf32>
        %5 = vector.reduction <add>, %4, %arg6 : vector<8xf32> into f32
        scf.yield %5 : f32
      }
      %2 = arith.cmpf ord, %1, %1 : f32
      cf.assert %2, "frame holds a NaN"
      async.yield %1 : f32
    }
    %token_1 = async.execute [%token_0] (%bodyResults as %arg5: !async.value<f32>) {
      %1 = scf.if %arg3 -> (f32) {
        %cst_2 = arith.constant 9.99999997E-7 : f32
        %2 = arith.maximumf %arg5, %cst_2 : f32
        %3 = arith.divf %arg2, %2 : f32
        scf.yield %3 : f32
      } else {
        scf.yield %arg2 : f32
      }
      scf.for %arg6 = %c0 to %dim step %c1 {
        %2 = memref.load %alloc[%arg6] : memref<?xf32>
        %3 = arith.mulf %2, %1 : f32
        memref.store %3, %arg1[%arg6] : memref<?xf32>
      }
      func.call @publish(%arg4, %1) : (index, f32) -> ()
      memref.dealloc %alloc : memref<?xf32>
      async.yield
    }
    return %token_1 : !async.token
  }
  func.func @process_ambient(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: f32, %arg3: i1, %arg4: index) -> !async.token {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %cst = arith.constant 0.000000e+00 : f32
    %dim = memref.dim %arg1, %c0 : memref<?xf32>
    %0 = arith.cmpi sgt, %dim, %c0 : index
    cf.assert %0, "empty frame"
    %alloc = memref.alloc(%dim) : memref<?xf32>
    %token = async.execute {
      %1 = memref.get_global @taps : memref<8xf32>
      %2 = vector.load %1[%c0] : memref<8xf32>, vector<8xf32>
      scf.for %arg5 = %c0 to %dim step %c1 {
        %3 = vector.transfer_read %arg0[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = arith.mulf %3, %2 : vector<8xf32>
        %5 = vector.reduction <add>, %4 : vector<8xf32> into f32
        memref.store %5, %alloc[%arg5] : memref<?xf32>
      }
      async.yield
    }
    %token_0, %bodyResults = async.execute [%token] -> !async.value<f32> {
      %1 = scf.for %arg5 = %c0 to %dim step %c8 iter_args(%arg6 = %cst) -> (f32) {
        %3 = vector.transfer_read %alloc[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = math.absf %3 : vector<8xf32>
        %5 = math.sqrt %4 : vector<8xf32>
        %6 = vector.reduction <add>, %5, %arg6 : vector<8xf32> into f32
        scf.yield %6 : f32
      }
      %2 = arith.cmpf ord, %1, %1 : f32
      cf.assert %2, "frame holds a NaN"
      async.yield %1 : f32
    }
    %token_1 = async.execute [%token_0] (%bodyResults as %arg5: !async.value<f32>) {
      %1 = scf.if %arg3 -> (f32) {
        %2 = arith.cmpf ogt, %arg5, %cst : f32
        cf.assert %2, "silent frame"
        %3 = arith.divf %arg2, %arg5 : f32
        scf.yield %3 : f32
      } else {
        scf.yield %arg2 : f32
      }
      scf.for %arg6 = %c0 to %dim step %c1 {
        %2 = memref.load %alloc[%arg6] : memref<?xf32>
        %3 = arith.mulf %2, %1 : f32
        memref.store %3, %arg1[%arg6] : memref<?xf32>
      }
      func.call @publish(%arg4, %1) : (index, f32) -> ()
      memref.dealloc %alloc : memref<?xf32>
      async.yield
    }
    return %token_1 : !async.token
  }
  func.func @process_sonar(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: f32, %arg3: i1, %arg4: index) -> !async.token {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %cst = arith.constant 0.000000e+00 : f32
    %dim = memref.dim %arg1, %c0 : memref<?xf32>
    %0 = arith.cmpi sgt, %dim, %c0 : index
    cf.assert %0, "empty frame"
    %alloc = memref.alloc(%dim) : memref<?xf32>
    %token = async.execute {
      %1 = memref.get_global @taps : memref<8xf32>
      %2 = vector.load %1[%c0] : memref<8xf32>, vector<8xf32>
      scf.for %arg5 = %c0 to %dim step %c1 {
        %3 = vector.transfer_read %arg0[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = arith.mulf %3, %2 : vector<8xf32>
        %5 = vector.reduction <add>, %4 : vector<8xf32> into f32
        memref.store %5, %alloc[%arg5] : memref<?xf32>
      }
      async.yield
    }
    %token_0, %bodyResults = async.execute [%token] -> !async.value<f32> {
      %1 = scf.for %arg5 = %c0 to %dim step %c8 iter_args(%arg6 = %cst) -> (f32) {
        %3 = vector.transfer_read %alloc[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = math.absf %3 : vector<8xf32>
        %5 = math.log1p %4 : vector<8xf32>
        %6 = vector.reduction <add>, %5, %arg6 : vector<8xf32> into f32
        scf.yield %6 : f32
      }
      %2 = arith.cmpf ord, %1, %1 : f32
      cf.assert %2, "frame holds a NaN"
      async.yield %1 : f32
    }
    %token_1 = async.execute [%token_0] (%bodyResults as %arg5: !async.value<f32>) {
      %1 = scf.if %arg3 -> (f32) {
        %cst_2 = arith.constant 9.99999997E-7 : f32
        %2 = arith.maximumf %arg5, %cst_2 : f32
        %3 = arith.divf %arg2, %2 : f32
        scf.yield %3 : f32
      } else {
        scf.yield %arg2 : f32
      }
      scf.for %arg6 = %c0 to %dim step %c1 {
        %2 = memref.load %alloc[%arg6] : memref<?xf32>
        %3 = arith.mulf %2, %1 : f32
        memref.store %3, %arg1[%arg6] : memref<?xf32>
      }
      func.call @publish(%arg4, %1) : (index, f32) -> ()
      memref.dealloc %alloc : memref<?xf32>
      async.yield
    }
    return %token_1 : !async.token
  }
  func.func @process_seismic(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: f32, %arg3: i1, %arg4: index) -> !async.token {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c8 = arith.constant 8 : index
    %cst = arith.constant 0.000000e+00 : f32
    %dim = memref.dim %arg1, %c0 : memref<?xf32>
    %0 = arith.cmpi sgt, %dim, %c0 : index
    cf.assert %0, "empty frame"
    %alloc = memref.alloc(%dim) : memref<?xf32>
    %token = async.execute {
      %1 = memref.get_global @taps : memref<8xf32>
      %2 = vector.load %1[%c0] : memref<8xf32>, vector<8xf32>
      scf.for %arg5 = %c0 to %dim step %c1 {
        %3 = vector.transfer_read %arg0[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = arith.mulf %3, %2 : vector<8xf32>
        %5 = vector.reduction <add>, %4 : vector<8xf32> into f32
        memref.store %5, %alloc[%arg5] : memref<?xf32>
      }
      async.yield
    }
    %token_0, %bodyResults = async.execute [%token] -> !async.value<f32> {
      %1 = scf.for %arg5 = %c0 to %dim step %c8 iter_args(%arg6 = %cst) -> (f32) {
        %3 = vector.transfer_read %alloc[%arg5], %cst : memref<?xf32>, vector<8xf32>
        %4 = math.atan %3 : vector<8xf32>
        %5 = vector.reduction <add>, %4, %arg6 : vector<8xf32> into f32
        scf.yield %5 : f32
      }
      %2 = arith.cmpf ord, %1, %1 : f32
      cf.assert %2, "frame holds a NaN"
      async.yield %1 : f32
    }
    %token_1 = async.execute [%token_0] (%bodyResults as %arg5: !async.value<f32>) {
      %1 = scf.if %arg3 -> (f32) {
        %cst_2 = arith.constant 9.99999997E-7 : f32
        %2 = arith.maximumf %arg5, %cst_2 : f32
        %3 = arith.divf %arg2, %2 : f32
        scf.yield %3 : f32
      } else {
        scf.yield %arg2 : f32
      }
      scf.for %arg6 = %c0 to %dim step %c1 {
        %2 = memref.load %alloc[%arg6] : memref<?xf32>
        %3 = arith.mulf %2, %1 : f32
        memref.store %3, %arg1[%arg6] : memref<?xf32>
      }
      func.call @publish(%arg4, %1) : (index, f32) -> ()
      memref.dealloc %alloc : memref<?xf32>
      async.yield
    }
    return %token_1 : !async.token
  }
  func.func @process_all(%arg0: memref<?xf32>, %arg1: memref<?xf32>, %arg2: memref<?xf32>, %arg3: memref<?xf32>, %arg4: memref<?xf32>, %arg5: memref<?xf32>, %arg6: memref<?xf32>, %arg7: memref<?xf32>, %arg8: memref<?xf32>, %arg9: memref<?xf32>, %arg10: f32, %arg11: i1) {
    %c5 = arith.constant 5 : index
    %0 = async.create_group %c5 : !async.group
    %c0 = arith.constant 0 : index
    %1 = call @process_voice(%arg0, %arg1, %arg10, %arg11, %c0) : (memref<?xf32>, memref<?xf32>, f32, i1, index) -> !async.token
    %2 = async.add_to_group %1, %0 : !async.token
    %c1 = arith.constant 1 : index
    %3 = call @process_music(%arg2, %arg3, %arg10, %arg11, %c1) : (memref<?xf32>, memref<?xf32>, f32, i1, index) -> !async.token
    %4 = async.add_to_group %3, %0 : !async.token
    %c2 = arith.constant 2 : index
    %5 = call @process_ambient(%arg4, %arg5, %arg10, %arg11, %c2) : (memref<?xf32>, memref<?xf32>, f32, i1, index) -> !async.token
    %6 = async.add_to_group %5, %0 : !async.token
    %c3 = arith.constant 3 : index
    %7 = call @process_sonar(%arg6, %arg7, %arg10, %arg11, %c3) : (memref<?xf32>, memref<?xf32>, f32, i1, index) -> !async.token
    %8 = async.add_to_group %7, %0 : !async.token
    %c4 = arith.constant 4 : index
    %9 = call @process_seismic(%arg8, %arg9, %arg10, %arg11, %c4) : (memref<?xf32>, memref<?xf32>, f32, i1, index) -> !async.token
    %10 = async.add_to_group %9, %0 : !async.token
    async.await_all %0
    return
  }
}

