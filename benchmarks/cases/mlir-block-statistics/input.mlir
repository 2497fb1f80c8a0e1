module attributes {gpu.container_module} {
  gpu.module @mean_module {
    gpu.func @mean(%arg0: memref<?x?xf32>, %arg1: memref<?xf32>, %arg2: index) kernel {
      %c0 = arith.constant 0 : index
      %cst = arith.constant 0.000000e+00 : f32
      %thread_id_x = gpu.thread_id  x
      %block_id_x = gpu.block_id  x
      %block_dim_x = gpu.block_dim  x
      %0:2 = scf.while (%arg3 = %thread_id_x, %arg4 = %cst) : (index, f32) -> (index, f32) {
        %3 = arith.cmpi ult, %arg3, %arg2 : index
        scf.condition(%3) %arg3, %arg4 : index, f32
      } do {
      ^bb0(%arg3: index, %arg4: f32):
        %3 = memref.load %arg0[%block_id_x, %arg3] : memref<?x?xf32>
        %4 = arith.addf %arg4, %3 : f32
        %5 = arith.addi %arg3, %block_dim_x : index
        scf.yield %5, %4 : index, f32
      }
      %1 = gpu.all_reduce  add %0#1 uniform {
      } : (f32) -> f32
      %2 = arith.cmpi eq, %thread_id_x, %c0 : index
      scf.if %2 {
        %3 = arith.index_cast %arg2 : index to i32
        %4 = arith.sitofp %3 : i32 to f32
        %5 = arith.divf %1, %4 : f32
        memref.store %5, %arg1[%block_id_x] : memref<?xf32>
      }
      gpu.return
    }
  }
  func.func private @fetch_mean(memref<?x?xf32>, memref<?xf32>)
  func.func private @record_mean(memref<?xf32>)
  gpu.module @l1_norm_module {
    gpu.func @l1_norm(%arg0: memref<?x?xf16>, %arg1: memref<?xf32>, %arg2: index) kernel {
      %c0 = arith.constant 0 : index
      %cst = arith.constant 0.000000e+00 : f32
      %thread_id_x = gpu.thread_id  x
      %block_id_x = gpu.block_id  x
      %block_dim_x = gpu.block_dim  x
      %0:2 = scf.while (%arg3 = %thread_id_x, %arg4 = %cst) : (index, f32) -> (index, f32) {
        %3 = arith.cmpi ult, %arg3, %arg2 : index
        scf.condition(%3) %arg3, %arg4 : index, f32
      } do {
      ^bb0(%arg3: index, %arg4: f32):
        %3 = memref.load %arg0[%block_id_x, %arg3] : memref<?x?xf16>
        %4 = arith.extf %3 : f16 to f32
        %5 = math.absf %4 : f32
        %6 = arith.addf %arg4, %5 : f32
        %7 = arith.addi %arg3, %block_dim_x : index
        scf.yield %7, %6 : index, f32
      }
      %1 = gpu.all_reduce  add %0#1 uniform {
      } : (f32) -> f32
      %2 = arith.cmpi eq, %thread_id_x, %c0 : index
      scf.if %2 {
        %3 = arith.index_cast %arg2 : index to i32
        %4 = arith.sitofp %3 : i32 to f32
        %5 = arith.divf %1, %4 : f32
        memref.store %5, %arg1[%block_id_x] : memref<?xf32>
      }
      gpu.return
    }
  }
  func.func private @fetch_l1_norm(memref<?x?xf16>, memref<?xf32>)
  func.func private @record_l1_norm(memref<?xf32>)
  gpu.module @occupancy_module {
    gpu.func @occupancy(%arg0: memref<?x?xi8>, %arg1: memref<?xi32>, %arg2: index) kernel {
      %c0 = arith.constant 0 : index
      %c0_i32 = arith.constant 0 : i32
      %thread_id_x = gpu.thread_id  x
      %block_id_x = gpu.block_id  x
      %block_dim_x = gpu.block_dim  x
      %0:2 = scf.while (%arg3 = %thread_id_x, %arg4 = %c0_i32) : (index, i32) -> (index, i32) {
        %3 = arith.cmpi ult, %arg3, %arg2 : index
        scf.condition(%3) %arg3, %arg4 : index, i32
      } do {
      ^bb0(%arg3: index, %arg4: i32):
        %3 = memref.load %arg0[%block_id_x, %arg3] : memref<?x?xi8>
        %4 = arith.extui %3 : i8 to i32
        %5 = math.ctpop %4 : i32
        %6 = arith.addi %arg4, %5 : i32
        %7 = arith.addi %arg3, %block_dim_x : index
        scf.yield %7, %6 : index, i32
      }
      %1 = gpu.all_reduce  add %0#1 uniform {
      } : (i32) -> i32
      %2 = arith.cmpi eq, %thread_id_x, %c0 : index
      scf.if %2 {
        %3 = memref.load %arg1[%block_id_x] : memref<?xi32>
        %4 = arith.addi %3, %1 : i32
        memref.store %4, %arg1[%block_id_x] : memref<?xi32>
      }
      gpu.return
    }
  }
  func.func private @fetch_occupancy(memref<?x?xi8>, memref<?xi32>)
  func.func private @record_occupancy(memref<?xi32>)
  gpu.module @partition_module {
    gpu.func @partition(%arg0: memref<?x?xf32>, %arg1: memref<?xf32>, %arg2: index) kernel {
      %c0 = arith.constant 0 : index
      %cst = arith.constant 0.000000e+00 : f32
      %thread_id_x = gpu.thread_id  x
      %block_id_x = gpu.block_id  x
      %block_dim_x = gpu.block_dim  x
      %0:2 = scf.while (%arg3 = %thread_id_x, %arg4 = %cst) : (index, f32) -> (index, f32) {
        %3 = arith.cmpi ult, %arg3, %arg2 : index
        scf.condition(%3) %arg3, %arg4 : index, f32
      } do {
      ^bb0(%arg3: index, %arg4: f32):
        %3 = memref.load %arg0[%block_id_x, %arg3] : memref<?x?xf32>
        %4 = math.exp %3 : f32
        %5 = arith.addf %arg4, %4 : f32
        %6 = arith.addi %arg3, %block_dim_x : index
        scf.yield %6, %5 : index, f32
      }
      %1 = gpu.all_reduce  add %0#1 uniform {
      } : (f32) -> f32
      %2 = arith.cmpi eq, %thread_id_x, %c0 : index
      scf.if %2 {
        %3 = memref.load %arg1[%block_id_x] : memref<?xf32>
        %4 = arith.addf %3, %1 : f32
        memref.store %4, %arg1[%block_id_x] : memref<?xf32>
      }
      gpu.return
    }
  }
  func.func private @fetch_partition(memref<?x?xf32>, memref<?xf32>)
  func.func private @record_partition(memref<?xf32>)
  gpu.module @peak_module {
    gpu.func @peak(%arg0: memref<?x?xf16>, %arg1: memref<?xf16>, %arg2: index) kernel {
      %c0 = arith.constant 0 : index
      %cst = arith.constant 0.000000e+00 : f16
      %thread_id_x = gpu.thread_id  x
      %block_id_x = gpu.block_id  x
      %block_dim_x = gpu.block_dim  x
      %0:2 = scf.while (%arg3 = %thread_id_x, %arg4 = %cst) : (index, f16) -> (index, f16) {
        %3 = arith.cmpi ult, %arg3, %arg2 : index
        scf.condition(%3) %arg3, %arg4 : index, f16
      } do {
      ^bb0(%arg3: index, %arg4: f16):
        %3 = memref.load %arg0[%block_id_x, %arg3] : memref<?x?xf16>
        %4 = math.absf %3 : f16
        %5 = arith.maxnumf %arg4, %4 : f16
        %6 = arith.addi %arg3, %block_dim_x : index
        scf.yield %6, %5 : index, f16
      }
      %1 = gpu.all_reduce  maxnumf %0#1 uniform {
      } : (f16) -> f16
      %2 = arith.cmpi eq, %thread_id_x, %c0 : index
      scf.if %2 {
        %3 = memref.load %arg1[%block_id_x] : memref<?xf16>
        %4 = arith.maxnumf %3, %1 : f16
        memref.store %4, %arg1[%block_id_x] : memref<?xf16>
      }
      gpu.return
    }
  }
  func.func private @fetch_peak(memref<?x?xf16>, memref<?xf16>)
  func.func private @record_peak(memref<?xf16>)
  gpu.module @lowest_module {
    gpu.func @lowest(%arg0: memref<?x?xf32>, %arg1: memref<?xf32>, %arg2: index) kernel {
      %c0 = arith.constant 0 : index
      %cst = arith.constant 3.000000e+38 : f32
      %thread_id_x = gpu.thread_id  x
      %block_id_x = gpu.block_id  x
      %block_dim_x = gpu.block_dim  x
      %0:2 = scf.while (%arg3 = %thread_id_x, %arg4 = %cst) : (index, f32) -> (index, f32) {
        %3 = arith.cmpi ult, %arg3, %arg2 : index
        scf.condition(%3) %arg3, %arg4 : index, f32
      } do {
      ^bb0(%arg3: index, %arg4: f32):
        %3 = memref.load %arg0[%block_id_x, %arg3] : memref<?x?xf32>
        %4 = arith.minnumf %arg4, %3 : f32
        %5 = arith.addi %arg3, %block_dim_x : index
        scf.yield %5, %4 : index, f32
      }
      %1 = gpu.all_reduce  minnumf %0#1 uniform {
      } : (f32) -> f32
      %2 = arith.cmpi eq, %thread_id_x, %c0 : index
      scf.if %2 {
        %3 = memref.load %arg1[%block_id_x] : memref<?xf32>
        %4 = arith.minnumf %3, %1 : f32
        memref.store %4, %arg1[%block_id_x] : memref<?xf32>
      }
      gpu.return
    }
  }
  func.func private @fetch_lowest(memref<?x?xf32>, memref<?xf32>)
  func.func private @record_lowest(memref<?xf32>)
  gpu.module @flags_module {
    gpu.func @flags(%arg0: memref<?x?xi32>, %arg1: memref<?xi32>, %arg2: index) kernel {
      %c0 = arith.constant 0 : index
      %c0_i32 = arith.constant 0 : i32
      %thread_id_x = gpu.thread_id  x
      %block_id_x = gpu.block_id  x
      %block_dim_x = gpu.block_dim  x
      %0:2 = scf.while (%arg3 = %thread_id_x, %arg4 = %c0_i32) : (index, i32) -> (index, i32) {
        %3 = arith.cmpi ult, %arg3, %arg2 : index
        scf.condition(%3) %arg3, %arg4 : index, i32
      } do {
      ^bb0(%arg3: index, %arg4: i32):
        %3 = memref.load %arg0[%block_id_x, %arg3] : memref<?x?xi32>
        %4 = arith.ori %arg4, %3 : i32
        %5 = arith.addi %arg3, %block_dim_x : index
        scf.yield %5, %4 : index, i32
      }
      %1 = gpu.all_reduce  or %0#1 uniform {
      } : (i32) -> i32
      %2 = arith.cmpi eq, %thread_id_x, %c0 : index
      scf.if %2 {
        %3 = memref.load %arg1[%block_id_x] : memref<?xi32>
        %4 = arith.ori %3, %1 : i32
        memref.store %4, %arg1[%block_id_x] : memref<?xi32>
      }
      gpu.return
    }
  }
  func.func private @fetch_flags(memref<?x?xi32>, memref<?xi32>)
  func.func private @record_flags(memref<?xi32>)
  gpu.module @log_det_module {
    gpu.func @log_det(%arg0: memref<?x?xf16>, %arg1: memref<?xf32>, %arg2: index) kernel {
      %c0 = arith.constant 0 : index
      %cst = arith.constant 0.000000e+00 : f32
      %thread_id_x = gpu.thread_id  x
      %block_id_x = gpu.block_id  x
      %block_dim_x = gpu.block_dim  x
      %0:2 = scf.while (%arg3 = %thread_id_x, %arg4 = %cst) : (index, f32) -> (index, f32) {
        %3 = arith.cmpi ult, %arg3, %arg2 : index
        scf.condition(%3) %arg3, %arg4 : index, f32
      } do {
      ^bb0(%arg3: index, %arg4: f32):
        %3 = memref.load %arg0[%block_id_x, %arg3] : memref<?x?xf16>
        %4 = arith.extf %3 : f16 to f32
        %5 = math.absf %4 : f32
        %6 = math.log %5 : f32
        %7 = arith.addf %arg4, %6 : f32
        %8 = arith.addi %arg3, %block_dim_x : index
        scf.yield %8, %7 : index, f32
      }
      %1 = gpu.all_reduce  add %0#1 uniform {
      } : (f32) -> f32
      %2 = arith.cmpi eq, %thread_id_x, %c0 : index
      scf.if %2 {
        %3 = memref.load %arg1[%block_id_x] : memref<?xf32>
        %4 = arith.addf %3, %1 : f32
        memref.store %4, %arg1[%block_id_x] : memref<?xf32>
      }
      gpu.return
    }
  }
  func.func private @fetch_log_det(memref<?x?xf16>, memref<?xf32>)
  func.func private @record_log_det(memref<?xf32>)
  func.func @calibrate(%arg0: index, %arg1: index) {
    %c1 = arith.constant 1 : index
    %c128 = arith.constant 128 : index
    %memref = gpu.alloc  (%arg0, %arg1) : memref<?x?xf32>
    %memref_0 = gpu.alloc  (%arg0) : memref<?xf32>
    call @fetch_mean(%memref, %memref_0) : (memref<?x?xf32>, memref<?xf32>) -> ()
    gpu.launch_func  @mean_module::@mean blocks in (%arg0, %c1, %c1) threads in (%c128, %c1, %c1)  args(%memref : memref<?x?xf32>, %memref_0 : memref<?xf32>, %arg1 : index)
    call @record_mean(%memref_0) : (memref<?xf32>) -> ()
    gpu.dealloc  %memref : memref<?x?xf32>
    gpu.dealloc  %memref_0 : memref<?xf32>
    %memref_1 = gpu.alloc  (%arg0, %arg1) : memref<?x?xf16>
    %memref_2 = gpu.alloc  (%arg0) : memref<?xf32>
    call @fetch_l1_norm(%memref_1, %memref_2) : (memref<?x?xf16>, memref<?xf32>) -> ()
    gpu.launch_func  @l1_norm_module::@l1_norm blocks in (%arg0, %c1, %c1) threads in (%c128, %c1, %c1)  args(%memref_1 : memref<?x?xf16>, %memref_2 : memref<?xf32>, %arg1 : index)
    call @record_l1_norm(%memref_2) : (memref<?xf32>) -> ()
    gpu.dealloc  %memref_1 : memref<?x?xf16>
    gpu.dealloc  %memref_2 : memref<?xf32>
    %memref_3 = gpu.alloc  (%arg0, %arg1) : memref<?x?xi8>
    %memref_4 = gpu.alloc  (%arg0) : memref<?xi32>
    call @fetch_occupancy(%memref_3, %memref_4) : (memref<?x?xi8>, memref<?xi32>) -> ()
    gpu.launch_func  @occupancy_module::@occupancy blocks in (%arg0, %c1, %c1) threads in (%c128, %c1, %c1)  args(%memref_3 : memref<?x?xi8>, %memref_4 : memref<?xi32>, %arg1 : index)
    call @record_occupancy(%memref_4) : (memref<?xi32>) -> ()
    gpu.dealloc  %memref_3 : memref<?x?xi8>
    gpu.dealloc  %memref_4 : memref<?xi32>
    %memref_5 = gpu.alloc  (%arg0, %arg1) : memref<?x?xf32>
    %memref_6 = gpu.alloc  (%arg0) : memref<?xf32>
    call @fetch_partition(%memref_5, %memref_6) : (memref<?x?xf32>, memref<?xf32>) -> ()
    gpu.launch_func  @partition_module::@partition blocks in (%arg0, %c1, %c1) threads in (%c128, %c1, %c1)  args(%memref_5 : memref<?x?xf32>, %memref_6 : memref<?xf32>, %arg1 : index)
    call @record_partition(%memref_6) : (memref<?xf32>) -> ()
    gpu.dealloc  %memref_5 : memref<?x?xf32>
    gpu.dealloc  %memref_6 : memref<?xf32>
    %memref_7 = gpu.alloc  (%arg0, %arg1) : memref<?x?xf16>
    %memref_8 = gpu.alloc  (%arg0) : memref<?xf16>
    call @fetch_peak(%memref_7, %memref_8) : (memref<?x?xf16>, memref<?xf16>) -> ()
    gpu.launch_func  @peak_module::@peak blocks in (%arg0, %c1, %c1) threads in (%c128, %c1, %c1)  args(%memref_7 : memref<?x?xf16>, %memref_8 : memref<?xf16>, %arg1 : index)
    call @record_peak(%memref_8) : (memref<?xf16>) -> ()
    gpu.dealloc  %memref_7 : memref<?x?xf16>
    gpu.dealloc  %memref_8 : memref<?xf16>
    %memref_9 = gpu.alloc  (%arg0, %arg1) : memref<?x?xf32>
    %memref_10 = gpu.alloc  (%arg0) : memref<?xf32>
    call @fetch_lowest(%memref_9, %memref_10) : (memref<?x?xf32>, memref<?xf32>) -> ()
    gpu.launch_func  @lowest_module::@lowest blocks in (%arg0, %c1, %c1) threads in (%c128, %c1, %c1)  args(%memref_9 : memref<?x?xf32>, %memref_10 : memref<?xf32>, %arg1 : index)
    call @record_lowest(%memref_10) : (memref<?xf32>) -> ()
    gpu.dealloc  %memref_9 : memref<?x?xf32>
    gpu.dealloc  %memref_10 : memref<?xf32>
    %memref_11 = gpu.alloc  (%arg0, %arg1) : memref<?x?xi32>
    %memref_12 = gpu.alloc  (%arg0) : memref<?xi32>
    call @fetch_flags(%memref_11, %memref_12) : (memref<?x?xi32>, memref<?xi32>) -> ()
    gpu.launch_func  @flags_module::@flags blocks in (%arg0, %c1, %c1) threads in (%c128, %c1, %c1)  args(%memref_11 : memref<?x?xi32>, %memref_12 : memref<?xi32>, %arg1 : index)
    call @record_flags(%memref_12) : (memref<?xi32>) -> ()
    gpu.dealloc  %memref_11 : memref<?x?xi32>
    gpu.dealloc  %memref_12 : memref<?xi32>
    %memref_13 = gpu.alloc  (%arg0, %arg1) : memref<?x?xf16>
    %memref_14 = gpu.alloc  (%arg0) : memref<?xf32>
    call @fetch_log_det(%memref_13, %memref_14) : (memref<?x?xf16>, memref<?xf32>) -> ()
    gpu.launch_func  @log_det_module::@log_det blocks in (%arg0, %c1, %c1) threads in (%c128, %c1, %c1)  args(%memref_13 : memref<?x?xf16>, %memref_14 : memref<?xf32>, %arg1 : index)
    call @record_log_det(%memref_14) : (memref<?xf32>) -> ()
    gpu.dealloc  %memref_13 : memref<?x?xf16>
    gpu.dealloc  %memref_14 : memref<?xf32>
    return
  }
}

