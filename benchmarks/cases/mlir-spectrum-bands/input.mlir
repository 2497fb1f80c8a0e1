!plan = !llvm.struct<"plan", (i64, i32, i16, f32)>
module attributes {llvm.target_triple = "x86_64-unknown-linux-gnu"} {
  llvm.mlir.global external @workers(8 : i32) : i32
  llvm.mlir.global internal @stages_done(0 : i32) : i32
  llvm.mlir.global internal constant @window(dense<[0.08, 0.25, 0.64, 0.95, 0.95, 0.64, 0.25, 0.08]> : tensor<8xf32>) : !llvm.array<8 x f32>
  omp.declare_reduction @add_f32 : f32 init {
  ^bb0(%a: f32):
    %0 = llvm.mlir.constant(0.0 : f32) : f32
    omp.yield(%0 : f32)
  } combiner {
  ^bb0(%a: f32, %b: f32):
    %0 = llvm.fadd %a, %b : f32
    omp.yield(%0 : f32)
  }
  omp.declare_reduction @max_f32 : f32 init {
  ^bb0(%a: f32):
    %0 = llvm.mlir.constant(-3.0e38 : f32) : f32
    omp.yield(%0 : f32)
  } combiner {
  ^bb0(%a: f32, %b: f32):
    %0 = llvm.intr.maxnum(%a, %b) : (f32, f32) -> f32
    omp.yield(%0 : f32)
  }
  llvm.func @apply_window(%src: !llvm.ptr, %dst: !llvm.ptr, %plan: !llvm.ptr, %total: !llvm.ptr) {
    %zero = llvm.mlir.constant(0 : i64) : i64
    %one = llvm.mlir.constant(1 : i64) : i64
    %gain_at = llvm.getelementptr %plan[0, 3] : (!llvm.ptr) -> !llvm.ptr, !plan
    %gain = llvm.load %gain_at : !llvm.ptr -> f32
    %count_at = llvm.getelementptr %plan[0, 0] : (!llvm.ptr) -> !llvm.ptr, !plan
    %count = llvm.load %count_at : !llvm.ptr -> i64
    %workers_at = llvm.mlir.addressof @workers : !llvm.ptr
    %workers = llvm.load %workers_at : !llvm.ptr -> i32
    %table = llvm.mlir.addressof @window : !llvm.ptr
    omp.parallel num_threads(%workers : i32) proc_bind(close) {
      omp.wsloop schedule(static) {
        omp.loop_nest (%i) : i64 = (%zero) to (%count) step (%one) {
          %from = llvm.getelementptr %src[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
          %x = llvm.load %from : !llvm.ptr -> f32
          %seven = llvm.mlir.constant(7 : i64) : i64
          %tap = llvm.and %i, %seven : i64
          %w_at = llvm.getelementptr %table[0, %tap] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<8 x f32>
          %w = llvm.load %w_at : !llvm.ptr -> f32
          %v0 = llvm.fmul %x, %w : f32
          %v1 = llvm.fmul %v0, %gain : f32
          %to = llvm.getelementptr %dst[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
          llvm.store %v1, %to : f32, !llvm.ptr
          omp.yield
        }
      }
      omp.barrier
      omp.single nowait {
        %ticks = llvm.mlir.addressof @stages_done : !llvm.ptr
        %step = llvm.mlir.constant(1 : i32) : i32
        omp.atomic.update memory_order(relaxed) %ticks : !llvm.ptr {
        ^bb0(%seen: i32):
          %next = llvm.add %seen, %step : i32
          omp.yield(%next : i32)
        }
        omp.terminator
      }
      omp.terminator
    }
    llvm.return
  }
  llvm.func @frame_energy(%src: !llvm.ptr, %dst: !llvm.ptr, %plan: !llvm.ptr, %total: !llvm.ptr) {
    %zero = llvm.mlir.constant(0 : i32) : i32
    %one = llvm.mlir.constant(1 : i32) : i32
    %gain_at = llvm.getelementptr %plan[0, 3] : (!llvm.ptr) -> !llvm.ptr, !plan
    %gain = llvm.load %gain_at : !llvm.ptr -> f32
    %count_at = llvm.getelementptr %plan[0, 1] : (!llvm.ptr) -> !llvm.ptr, !plan
    %count = llvm.load %count_at : !llvm.ptr -> i32
    %workers_at = llvm.mlir.addressof @workers : !llvm.ptr
    %workers = llvm.load %workers_at : !llvm.ptr -> i32
    %table = llvm.mlir.addressof @window : !llvm.ptr
    omp.parallel num_threads(%workers : i32) {
      omp.wsloop schedule(dynamic) reduction(@add_f32 %total -> %part : !llvm.ptr) {
        omp.loop_nest (%i) : i32 = (%zero) to (%count) step (%one) {
          %from = llvm.getelementptr %src[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
          %x = llvm.load %from : !llvm.ptr -> f32
          %seven = llvm.mlir.constant(7 : i32) : i32
          %tap = llvm.and %i, %seven : i32
          %w_at = llvm.getelementptr %table[0, %tap] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<8 x f32>
          %w = llvm.load %w_at : !llvm.ptr -> f32
          %v0 = llvm.fmul %x, %x : f32
          %v1 = llvm.fmul %v0, %w : f32
          %to = llvm.getelementptr %dst[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
          llvm.store %v1, %to : f32, !llvm.ptr
          %old = llvm.load %part : !llvm.ptr -> f32
          %new = llvm.fadd %old, %v1 : f32
          llvm.store %new, %part : f32, !llvm.ptr
          omp.yield
        }
      }
      omp.barrier
      omp.single nowait {
        %ticks = llvm.mlir.addressof @stages_done : !llvm.ptr
        %step = llvm.mlir.constant(1 : i32) : i32
        omp.atomic.update memory_order(relaxed) %ticks : !llvm.ptr {
        ^bb0(%seen: i32):
          %next = llvm.add %seen, %step : i32
          omp.yield(%next : i32)
        }
        omp.terminator
      }
      omp.terminator
    }
    llvm.return
  }
  llvm.func @find_peak(%src: !llvm.ptr, %dst: !llvm.ptr, %plan: !llvm.ptr, %total: !llvm.ptr) {
    %zero = llvm.mlir.constant(0 : i64) : i64
    %one = llvm.mlir.constant(1 : i64) : i64
    %gain_at = llvm.getelementptr %plan[0, 3] : (!llvm.ptr) -> !llvm.ptr, !plan
    %gain = llvm.load %gain_at : !llvm.ptr -> f32
    %count_at = llvm.getelementptr %plan[0, 0] : (!llvm.ptr) -> !llvm.ptr, !plan
    %count = llvm.load %count_at : !llvm.ptr -> i64
    %workers_at = llvm.mlir.addressof @workers : !llvm.ptr
    %workers = llvm.load %workers_at : !llvm.ptr -> i32
    %table = llvm.mlir.addressof @window : !llvm.ptr
    omp.parallel num_threads(%workers : i32) {
      omp.wsloop schedule(guided) reduction(@max_f32 %total -> %part : !llvm.ptr) {
        omp.loop_nest (%i) : i64 = (%zero) to (%count) step (%one) {
          %from = llvm.getelementptr %src[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
          %x = llvm.load %from : !llvm.ptr -> f32
          %seven = llvm.mlir.constant(7 : i64) : i64
          %tap = llvm.and %i, %seven : i64
          %w_at = llvm.getelementptr %table[0, %tap] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<8 x f32>
          %w = llvm.load %w_at : !llvm.ptr -> f32
          %v0 = llvm.intr.fabs(%x) : (f32) -> f32
          %v1 = llvm.fmul %v0, %gain : f32
          %to = llvm.getelementptr %dst[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
          llvm.store %v1, %to : f32, !llvm.ptr
          %old = llvm.load %part : !llvm.ptr -> f32
          %new = llvm.intr.maxnum(%old, %v1) : (f32, f32) -> f32
          llvm.store %new, %part : f32, !llvm.ptr
          omp.yield
        }
      }
      omp.barrier
      omp.single nowait {
        %ticks = llvm.mlir.addressof @stages_done : !llvm.ptr
        %step = llvm.mlir.constant(1 : i32) : i32
        omp.atomic.update memory_order(relaxed) %ticks : !llvm.ptr {
        ^bb0(%seen: i32):
          %next = llvm.add %seen, %step : i32
          omp.yield(%next : i32)
        }
        omp.terminator
      }
      omp.terminator
    }
    llvm.return
  }
  llvm.func @magnitudes(%src: !llvm.ptr, %dst: !llvm.ptr, %plan: !llvm.ptr, %total: !llvm.ptr) {
    %zero = llvm.mlir.constant(0 : i32) : i32
    %one = llvm.mlir.constant(1 : i32) : i32
    %gain_at = llvm.getelementptr %plan[0, 3] : (!llvm.ptr) -> !llvm.ptr, !plan
    %gain = llvm.load %gain_at : !llvm.ptr -> f32
    %count_at = llvm.getelementptr %plan[0, 1] : (!llvm.ptr) -> !llvm.ptr, !plan
    %count = llvm.load %count_at : !llvm.ptr -> i32
    %workers_at = llvm.mlir.addressof @workers : !llvm.ptr
    %workers = llvm.load %workers_at : !llvm.ptr -> i32
    %table = llvm.mlir.addressof @window : !llvm.ptr
    omp.parallel num_threads(%workers : i32) {
      omp.wsloop nowait schedule(static) {
        omp.loop_nest (%i) : i32 = (%zero) to (%count) step (%one) {
          %from = llvm.getelementptr %src[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
          %x = llvm.load %from : !llvm.ptr -> f32
          %seven = llvm.mlir.constant(7 : i32) : i32
          %tap = llvm.and %i, %seven : i32
          %w_at = llvm.getelementptr %table[0, %tap] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<8 x f32>
          %w = llvm.load %w_at : !llvm.ptr -> f32
          %v0 = llvm.fmul %x, %x : f32
          %v1 = llvm.fadd %v0, %w : f32
          %v2 = llvm.intr.sqrt(%v1) : (f32) -> f32
          %to = llvm.getelementptr %dst[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
          llvm.store %v2, %to : f32, !llvm.ptr
          omp.yield
        }
      }
      omp.barrier
      omp.single nowait {
        %ticks = llvm.mlir.addressof @stages_done : !llvm.ptr
        %step = llvm.mlir.constant(1 : i32) : i32
        omp.atomic.update memory_order(relaxed) %ticks : !llvm.ptr {
        ^bb0(%seen: i32):
          %next = llvm.add %seen, %step : i32
          omp.yield(%next : i32)
        }
        omp.terminator
      }
      omp.terminator
    }
    llvm.return
  }
  llvm.func @weigh_bands(%src: !llvm.ptr, %dst: !llvm.ptr, %plan: !llvm.ptr, %total: !llvm.ptr) {
    %zero = llvm.mlir.constant(0 : i16) : i16
    %one = llvm.mlir.constant(1 : i16) : i16
    %gain_at = llvm.getelementptr %plan[0, 3] : (!llvm.ptr) -> !llvm.ptr, !plan
    %gain = llvm.load %gain_at : !llvm.ptr -> f32
    %count_at = llvm.getelementptr %plan[0, 2] : (!llvm.ptr) -> !llvm.ptr, !plan
    %count = llvm.load %count_at : !llvm.ptr -> i16
    %workers_at = llvm.mlir.addressof @workers : !llvm.ptr
    %workers = llvm.load %workers_at : !llvm.ptr -> i32
    %table = llvm.mlir.addressof @window : !llvm.ptr
    omp.parallel num_threads(%workers : i32) proc_bind(spread) {
      omp.wsloop schedule(static) reduction(@add_f32 %total -> %part : !llvm.ptr) {
        omp.loop_nest (%i) : i16 = (%zero) to (%count) step (%one) {
          %from = llvm.getelementptr %src[%i] : (!llvm.ptr, i16) -> !llvm.ptr, f32
          %x = llvm.load %from : !llvm.ptr -> f32
          %seven = llvm.mlir.constant(7 : i16) : i16
          %tap = llvm.and %i, %seven : i16
          %w_at = llvm.getelementptr %table[0, %tap] : (!llvm.ptr, i16) -> !llvm.ptr, !llvm.array<8 x f32>
          %w = llvm.load %w_at : !llvm.ptr -> f32
          %v0 = llvm.intr.fabs(%x) : (f32) -> f32
          %v1 = llvm.fmul %v0, %w : f32
          %v2 = llvm.fadd %v1, %gain : f32
          %v3 = llvm.intr.log(%v2) : (f32) -> f32
          %to = llvm.getelementptr %dst[%i] : (!llvm.ptr, i16) -> !llvm.ptr, f32
          llvm.store %v3, %to : f32, !llvm.ptr
          %old = llvm.load %part : !llvm.ptr -> f32
          %new = llvm.fadd %old, %v3 : f32
          llvm.store %new, %part : f32, !llvm.ptr
          omp.yield
        }
      }
      omp.barrier
      omp.single nowait {
        %ticks = llvm.mlir.addressof @stages_done : !llvm.ptr
        %step = llvm.mlir.constant(1 : i32) : i32
        omp.atomic.update memory_order(relaxed) %ticks : !llvm.ptr {
        ^bb0(%seen: i32):
          %next = llvm.add %seen, %step : i32
          omp.yield(%next : i32)
        }
        omp.terminator
      }
      omp.terminator
    }
    llvm.return
  }
  llvm.func @expand_range(%src: !llvm.ptr, %dst: !llvm.ptr, %plan: !llvm.ptr, %total: !llvm.ptr) {
    %zero = llvm.mlir.constant(0 : i32) : i32
    %one = llvm.mlir.constant(1 : i32) : i32
    %gain_at = llvm.getelementptr %plan[0, 3] : (!llvm.ptr) -> !llvm.ptr, !plan
    %gain = llvm.load %gain_at : !llvm.ptr -> f32
    %count_at = llvm.getelementptr %plan[0, 1] : (!llvm.ptr) -> !llvm.ptr, !plan
    %count = llvm.load %count_at : !llvm.ptr -> i32
    %workers_at = llvm.mlir.addressof @workers : !llvm.ptr
    %workers = llvm.load %workers_at : !llvm.ptr -> i32
    %table = llvm.mlir.addressof @window : !llvm.ptr
    omp.parallel num_threads(%workers : i32) {
      omp.wsloop schedule(runtime) reduction(@max_f32 %total -> %part : !llvm.ptr) {
        omp.loop_nest (%i) : i32 = (%zero) to (%count) step (%one) {
          %from = llvm.getelementptr %src[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
          %x = llvm.load %from : !llvm.ptr -> f32
          %seven = llvm.mlir.constant(7 : i32) : i32
          %tap = llvm.and %i, %seven : i32
          %w_at = llvm.getelementptr %table[0, %tap] : (!llvm.ptr, i32) -> !llvm.ptr, !llvm.array<8 x f32>
          %w = llvm.load %w_at : !llvm.ptr -> f32
          %v0 = llvm.fsub %x, %gain : f32
          %v1 = llvm.intr.exp(%v0) : (f32) -> f32
          %v2 = llvm.fmul %v1, %w : f32
          %to = llvm.getelementptr %dst[%i] : (!llvm.ptr, i32) -> !llvm.ptr, f32
          llvm.store %v2, %to : f32, !llvm.ptr
          %old = llvm.load %part : !llvm.ptr -> f32
          %new = llvm.intr.maxnum(%old, %v2) : (f32, f32) -> f32
          llvm.store %new, %part : f32, !llvm.ptr
          omp.yield
        }
      }
      omp.barrier
      omp.single nowait {
        %ticks = llvm.mlir.addressof @stages_done : !llvm.ptr
        %step = llvm.mlir.constant(1 : i32) : i32
        omp.atomic.update memory_order(relaxed) %ticks : !llvm.ptr {
        ^bb0(%seen: i32):
          %next = llvm.add %seen, %step : i32
          omp.yield(%next : i32)
        }
        omp.terminator
      }
      omp.terminator
    }
    llvm.return
  }
  llvm.func @normalise(%src: !llvm.ptr, %dst: !llvm.ptr, %plan: !llvm.ptr, %total: !llvm.ptr) {
    %zero = llvm.mlir.constant(0 : i64) : i64
    %one = llvm.mlir.constant(1 : i64) : i64
    %gain_at = llvm.getelementptr %plan[0, 3] : (!llvm.ptr) -> !llvm.ptr, !plan
    %gain = llvm.load %gain_at : !llvm.ptr -> f32
    %count_at = llvm.getelementptr %plan[0, 0] : (!llvm.ptr) -> !llvm.ptr, !plan
    %count = llvm.load %count_at : !llvm.ptr -> i64
    %workers_at = llvm.mlir.addressof @workers : !llvm.ptr
    %workers = llvm.load %workers_at : !llvm.ptr -> i32
    %table = llvm.mlir.addressof @window : !llvm.ptr
    omp.parallel num_threads(%workers : i32) {
      omp.wsloop schedule(static) {
        omp.loop_nest (%i) : i64 = (%zero) to (%count) step (%one) {
          %from = llvm.getelementptr %src[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
          %x = llvm.load %from : !llvm.ptr -> f32
          %seven = llvm.mlir.constant(7 : i64) : i64
          %tap = llvm.and %i, %seven : i64
          %w_at = llvm.getelementptr %table[0, %tap] : (!llvm.ptr, i64) -> !llvm.ptr, !llvm.array<8 x f32>
          %w = llvm.load %w_at : !llvm.ptr -> f32
          %v0 = llvm.fdiv %x, %gain : f32
          %to = llvm.getelementptr %dst[%i] : (!llvm.ptr, i64) -> !llvm.ptr, f32
          llvm.store %v0, %to : f32, !llvm.ptr
          omp.yield
        }
      }
      omp.barrier
      omp.single nowait {
        %ticks = llvm.mlir.addressof @stages_done : !llvm.ptr
        %step = llvm.mlir.constant(1 : i32) : i32
        omp.atomic.update memory_order(relaxed) %ticks : !llvm.ptr {
        ^bb0(%seen: i32):
          %next = llvm.add %seen, %step : i32
          omp.yield(%next : i32)
        }
        omp.terminator
      }
      omp.terminator
    }
    llvm.return
  }
  llvm.func @analyse(%a: !llvm.ptr, %b: !llvm.ptr, %plan: !llvm.ptr, %stats: !llvm.ptr) {
    %s0 = llvm.getelementptr %stats[0] : (!llvm.ptr) -> !llvm.ptr, f32
    llvm.call @apply_window(%a, %b, %plan, %s0) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    %s1 = llvm.getelementptr %stats[1] : (!llvm.ptr) -> !llvm.ptr, f32
    llvm.call @frame_energy(%b, %a, %plan, %s1) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    %s2 = llvm.getelementptr %stats[2] : (!llvm.ptr) -> !llvm.ptr, f32
    llvm.call @find_peak(%a, %b, %plan, %s2) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    %s3 = llvm.getelementptr %stats[3] : (!llvm.ptr) -> !llvm.ptr, f32
    llvm.call @magnitudes(%b, %a, %plan, %s3) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    %s4 = llvm.getelementptr %stats[4] : (!llvm.ptr) -> !llvm.ptr, f32
    llvm.call @weigh_bands(%a, %b, %plan, %s4) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    %s5 = llvm.getelementptr %stats[5] : (!llvm.ptr) -> !llvm.ptr, f32
    llvm.call @expand_range(%b, %a, %plan, %s5) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    %s6 = llvm.getelementptr %stats[6] : (!llvm.ptr) -> !llvm.ptr, f32
    llvm.call @normalise(%a, %b, %plan, %s6) : (!llvm.ptr, !llvm.ptr, !llvm.ptr, !llvm.ptr) -> ()
    llvm.return
  }
}
