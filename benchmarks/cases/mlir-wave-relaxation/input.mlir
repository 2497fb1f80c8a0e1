module {
  func.func @load_sources(%grid: memref<32x64xf32>, %aux: memref<32x64xf32>, %mode: index, %dt: f32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    scf.forall (%row) in (32) {
      %dst = memref.subview %grid[%row, 0] [1, 64] [1, 1] : memref<32x64xf32> to memref<64xf32, strided<[1], offset: ?>>
      %src = memref.subview %aux[%row, 0] [1, 64] [1, 1] : memref<32x64xf32> to memref<64xf32, strided<[1], offset: ?>>
      scf.for %col = %c0 to %c64 step %c1 {
        %u = memref.load %dst[%col] : memref<64xf32, strided<[1], offset: ?>>
        %f = memref.load %src[%col] : memref<64xf32, strided<[1], offset: ?>>
        %g = scf.index_switch %mode -> f32
        case 0 {
          %s = math.sin %f : f32
          scf.yield %s : f32
        }
        case 2 {
          %s = arith.mulf %f, %u : f32
          scf.yield %s : f32
        }
        default {
          scf.yield %f : f32
        }
        %r = math.fma %g, %dt, %u : f32
        memref.store %r, %dst[%col] : memref<64xf32, strided<[1], offset: ?>>
      }
    }
    return
  }
  func.func @damp_border(%grid: memref<32x64xf32>, %aux: memref<32x64xf32>, %mode: index, %dt: f32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    scf.forall (%row) in (32) {
      %dst = memref.subview %grid[%row, 0] [1, 64] [1, 1] : memref<32x64xf32> to memref<64xf32, strided<[1], offset: ?>>
      %src = memref.subview %aux[%row, 0] [1, 64] [1, 1] : memref<32x64xf32> to memref<64xf32, strided<[1], offset: ?>>
      scf.for %col = %c0 to %c64 step %c1 {
        %u = memref.load %dst[%col] : memref<64xf32, strided<[1], offset: ?>>
        %f = memref.load %src[%col] : memref<64xf32, strided<[1], offset: ?>>
        %g = scf.index_switch %mode -> f32
        case 1 {
          %s = math.tanh %f : f32
          scf.yield %s : f32
        }
        case 3 {
          %s = arith.subf %f, %u : f32
          scf.yield %s : f32
        }
        default {
          scf.yield %f : f32
        }
        %r = math.fma %g, %dt, %u : f32
        memref.store %r, %dst[%col] : memref<64xf32, strided<[1], offset: ?>>
      }
    }
    return
  }
  func.func @relax(%start: tensor<32x64xf32>, %rhs: tensor<32x64xf32>, %omega: f32, %tol: f32) -> (tensor<32x64xf32>, i32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c32 = arith.constant 32 : index
    %i0 = arith.constant 0 : i32
    %i1 = arith.constant 1 : i32
    %limit = arith.constant 200 : i32
    %zero = arith.constant 0.0 : f32
    %res:2 = scf.while (%u = %start, %n = %i0) : (tensor<32x64xf32>, i32) -> (tensor<32x64xf32>, i32) {
      %err = scf.for %r = %c0 to %c32 step %c1 iter_args(%m = %zero) -> (f32) {
        %a = tensor.extract %u[%r, %r] : tensor<32x64xf32>
        %b = tensor.extract %rhs[%r, %r] : tensor<32x64xf32>
        %d = arith.subf %a, %b : f32
        %e = math.absf %d : f32
        %w = arith.maximumf %m, %e : f32
        scf.yield %w : f32
      }
      %rough = arith.cmpf ogt, %err, %tol : f32
      %early = arith.cmpi slt, %n, %limit : i32
      %go = arith.andi %rough, %early : i1
      scf.condition(%go) %u, %n : tensor<32x64xf32>, i32
    } do {
    ^bb0(%u: tensor<32x64xf32>, %n: i32):
      %weight = tensor.splat %omega : tensor<64xf32>
      %next = scf.forall (%row) in (32) shared_outs(%out = %u) -> (tensor<32x64xf32>) {
        %above = affine.max affine_map<(d0) -> (d0 - 1, 0)>(%row)
        %here = tensor.extract_slice %u[%row, 0] [1, 64] [1, 1] : tensor<32x64xf32> to tensor<64xf32>
        %up = tensor.extract_slice %u[%above, 0] [1, 64] [1, 1] : tensor<32x64xf32> to tensor<64xf32>
        %want = tensor.extract_slice %rhs[%row, 0] [1, 64] [1, 1] : tensor<32x64xf32> to tensor<64xf32>
        %flux = arith.subf %up, %here : tensor<64xf32>
        %gap = arith.addf %flux, %want : tensor<64xf32>
        %new = math.fma %gap, %weight, %here : tensor<64xf32>
        scf.forall.in_parallel {
          tensor.parallel_insert_slice %new into %out[%row, 0] [1, 64] [1, 1] : tensor<64xf32> into tensor<32x64xf32>
        }
      }
      %m = arith.addi %n, %i1 : i32
      scf.yield %next, %m : tensor<32x64xf32>, i32
    }
    return %res#0, %res#1 : tensor<32x64xf32>, i32
  }
  func.func @apply_forcing(%grid: memref<32x64xf32>, %aux: memref<32x64xf32>, %mode: index, %dt: f32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    scf.forall (%row) in (32) {
      %dst = memref.subview %grid[%row, 0] [1, 64] [1, 1] : memref<32x64xf32> to memref<64xf32, strided<[1], offset: ?>>
      %src = memref.subview %aux[%row, 0] [1, 64] [1, 1] : memref<32x64xf32> to memref<64xf32, strided<[1], offset: ?>>
      scf.for %col = %c0 to %c64 step %c1 {
        %u = memref.load %dst[%col] : memref<64xf32, strided<[1], offset: ?>>
        %f = memref.load %src[%col] : memref<64xf32, strided<[1], offset: ?>>
        %g = scf.index_switch %mode -> f32
        case 2 {
          %s = math.cos %f : f32
          scf.yield %s : f32
        }
        case 4 {
          %s = arith.maximumf %f, %u : f32
          scf.yield %s : f32
        }
        default {
          scf.yield %f : f32
        }
        %r = math.fma %g, %dt, %u : f32
        memref.store %r, %dst[%col] : memref<64xf32, strided<[1], offset: ?>>
      }
    }
    return
  }
  func.func private @mean_square(%history: memref<4x32x64xf32>, %frame: index, %row: index, %first: index, %count: index, %step: index) -> f32 {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %zero = arith.constant 0.0 : f32
    %line = memref.subview %history[%frame, %row, %first] [1, 1, %count] [1, 1, %step] : memref<4x32x64xf32> to memref<?xf32, strided<[?], offset: ?>>
    %sum = scf.for %i = %c0 to %count step %c1 iter_args(%acc = %zero) -> (f32) {
      %v = memref.load %line[%i] : memref<?xf32, strided<[?], offset: ?>>
      %next = math.fma %v, %v, %acc : f32
      scf.yield %next : f32
    }
    %n = arith.index_cast %count : index to i32
    %nf = arith.sitofp %n : i32 to f32
    %mean = arith.divf %sum, %nf : f32
    return %mean : f32
  }
  func.func @read_sensors(%history: memref<4x32x64xf32>, %levels: memref<4x32xf32>, %kind: index) {
    %c0 = arith.constant 0 : index
    %c2 = arith.constant 2 : index
    %c64 = arith.constant 64 : index
    scf.forall (%frame, %row) in (4, 32) {
      %level = scf.index_switch %kind -> f32
      case 0 {
        %pitch = arith.constant 4 : index
        %count = arith.divui %c64, %pitch : index
        %first = arith.divui %pitch, %c2 : index
        %e = func.call @mean_square(%history, %frame, %row, %first, %count, %pitch) : (memref<4x32x64xf32>, index, index, index, index, index) -> f32
        %rms = math.sqrt %e : f32
        scf.yield %rms : f32
      }
      case 1 {
        %pitch = arith.constant 16 : index
        %count = arith.divui %c64, %pitch : index
        %first = arith.divui %pitch, %c2 : index
        %e = func.call @mean_square(%history, %frame, %row, %first, %count, %pitch) : (memref<4x32x64xf32>, index, index, index, index, index) -> f32
        %rms = math.sqrt %e : f32
        scf.yield %rms : f32
      }
      case 2 {
        %pitch = arith.constant 64 : index
        %count = arith.divui %c64, %pitch : index
        %first = arith.divui %pitch, %c2 : index
        %e = func.call @mean_square(%history, %frame, %row, %first, %count, %pitch) : (memref<4x32x64xf32>, index, index, index, index, index) -> f32
        %rms = math.sqrt %e : f32
        scf.yield %rms : f32
      }
      default {
        %v = memref.load %history[%frame, %row, %c0] : memref<4x32x64xf32>
        scf.yield %v : f32
      }
      memref.store %level, %levels[%frame, %row] : memref<4x32xf32>
    }
    return
  }
  func.func @store_snapshot(%grid: memref<32x64xf32>, %aux: memref<32x64xf32>, %mode: index, %dt: f32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c64 = arith.constant 64 : index
    scf.forall (%row) in (32) {
      %dst = memref.subview %grid[%row, 0] [1, 64] [1, 1] : memref<32x64xf32> to memref<64xf32, strided<[1], offset: ?>>
      %src = memref.subview %aux[%row, 0] [1, 64] [1, 1] : memref<32x64xf32> to memref<64xf32, strided<[1], offset: ?>>
      scf.for %col = %c0 to %c64 step %c1 {
        %u = memref.load %dst[%col] : memref<64xf32, strided<[1], offset: ?>>
        %f = memref.load %src[%col] : memref<64xf32, strided<[1], offset: ?>>
        %g = scf.index_switch %mode -> f32
        case 3 {
          %s = math.absf %f : f32
          scf.yield %s : f32
        }
        case 5 {
          %s = arith.addf %f, %u : f32
          scf.yield %s : f32
        }
        default {
          scf.yield %f : f32
        }
        %r = math.fma %g, %dt, %u : f32
        memref.store %r, %dst[%col] : memref<64xf32, strided<[1], offset: ?>>
      }
    }
    return
  }
  func.func @advance(%grid: memref<32x64xf32>, %aux: memref<32x64xf32>, %rhs: tensor<32x64xf32>, %mode: index, %dt: f32, %tol: f32) -> (tensor<32x64xf32>, i32) {
    func.call @load_sources(%grid, %aux, %mode, %dt) : (memref<32x64xf32>, memref<32x64xf32>, index, f32) -> ()
    func.call @damp_border(%grid, %aux, %mode, %dt) : (memref<32x64xf32>, memref<32x64xf32>, index, f32) -> ()
    func.call @apply_forcing(%grid, %aux, %mode, %dt) : (memref<32x64xf32>, memref<32x64xf32>, index, f32) -> ()
    func.call @store_snapshot(%aux, %grid, %mode, %dt) : (memref<32x64xf32>, memref<32x64xf32>, index, f32) -> ()
    %u = bufferization.to_tensor %grid restrict : memref<32x64xf32> to tensor<32x64xf32>
    %r:2 = func.call @relax(%u, %rhs, %dt, %tol) : (tensor<32x64xf32>, tensor<32x64xf32>, f32, f32) -> (tensor<32x64xf32>, i32)
    return %r#0, %r#1 : tensor<32x64xf32>, i32
  }
}
