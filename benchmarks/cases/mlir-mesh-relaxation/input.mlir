module @mesh_solver {
  func.func @centroids_l0(%cells: memref<900x3xi32>, %pos: memref<512x3xf32>, %out: memref<900x3xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c900 = arith.constant 900 : index
    scf.for %i = %c0 to %c900 step %c1 {
      scf.for %j = %c0 to %c3 step %c1 {
        %zero = arith.constant 0.0 : f32
        %third = arith.constant 0.333333343 : f32
        %sum = scf.for %k = %c0 to %c3 step %c1 iter_args(%acc = %zero) -> (f32) {
          %raw = memref.load %cells[%i, %k] : memref<900x3xi32>
          %n = arith.index_cast %raw : i32 to index
          %p = memref.load %pos[%n, %j] : memref<512x3xf32>
          %next = arith.addf %acc, %p : f32
          scf.yield %next : f32
        }
        %mean = arith.mulf %sum, %third : f32
        memref.store %mean, %out[%i, %j] : memref<900x3xf32>
      }
    }
    return
  }
  func.func @pressure_l0(%centre: memref<900x3xf32>, %rest: memref<900x3xf32>, %stress: memref<900x3xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c900 = arith.constant 900 : index
    scf.for %i = %c0 to %c900 step %c1 {
      scf.for %j = %c0 to %c3 step %c1 {
        %stiff = arith.constant 13.262 : f32
        %limit = arith.constant 1.309 : f32
        %a = memref.load %centre[%i, %j] : memref<900x3xf32>
        %b = memref.load %rest[%i, %j] : memref<900x3xf32>
        %d = arith.subf %b, %a : f32
        %f = arith.mulf %d, %stiff : f32
        %mag = math.absf %f : f32
        %yielded = arith.cmpf ogt, %mag, %limit : f32
        %r = scf.if %yielded -> (f32) {
          %s = math.copysign %limit, %f : f32
          scf.yield %s : f32
        } else {
          scf.yield %f : f32
        }
        memref.store %r, %stress[%i, %j] : memref<900x3xf32>
      }
    }
    return
  }
  func.func @advance_l0(%pos: memref<512x3xf32>, %vel: memref<512x3xf32>, %dt: f32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c512 = arith.constant 512 : index
    scf.for %i = %c0 to %c512 step %c1 {
      scf.for %j = %c0 to %c3 step %c1 {
        %damp = arith.constant 0.9356 : f32
        %x = memref.load %pos[%i, %j] : memref<512x3xf32>
        %v = memref.load %vel[%i, %j] : memref<512x3xf32>
        %w = arith.mulf %v, %damp : f32
        %y = math.fma %w, %dt, %x : f32
        memref.store %w, %vel[%i, %j] : memref<512x3xf32>
        memref.store %y, %pos[%i, %j] : memref<512x3xf32>
      }
    }
    return
  }
  func.func @relax_l0(%cells: memref<900x3xi32>, %pos: memref<512x3xf32>, %vel: memref<512x3xf32>, %rest: memref<900x3xf32>, %stress: memref<900x3xf32>, %dt: f32, %steps: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %centre = memref.alloc() : memref<900x3xf32>
    scf.for %s = %c0 to %steps step %c1 {
      func.call @centroids_l0(%cells, %pos, %centre) : (memref<900x3xi32>, memref<512x3xf32>, memref<900x3xf32>) -> ()
      func.call @pressure_l0(%centre, %rest, %stress) : (memref<900x3xf32>, memref<900x3xf32>, memref<900x3xf32>) -> ()
      func.call @advance_l0(%pos, %vel, %dt) : (memref<512x3xf32>, memref<512x3xf32>, f32) -> ()
    }
    memref.dealloc %centre : memref<900x3xf32>
    return
  }
  func.func @centroids_l1(%cells: memref<220x3xindex>, %pos: memref<128x3xf32>, %out: memref<220x3xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c220 = arith.constant 220 : index
    scf.for %i = %c0 to %c220 step %c1 {
      scf.for %j = %c0 to %c3 step %c1 {
        %zero = arith.constant 0.0 : f32
        %third = arith.constant 0.333333343 : f32
        %sum = scf.for %k = %c0 to %c3 step %c1 iter_args(%acc = %zero) -> (f32) {
          %n = memref.load %cells[%i, %k] : memref<220x3xindex>
          %p = memref.load %pos[%n, %j] : memref<128x3xf32>
          %next = arith.addf %acc, %p : f32
          scf.yield %next : f32
        }
        %mean = arith.mulf %sum, %third : f32
        memref.store %mean, %out[%i, %j] : memref<220x3xf32>
      }
    }
    return
  }
  func.func @pressure_l1(%centre: memref<220x3xf32>, %rest: memref<220x3xf32>, %stress: memref<220x3xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c220 = arith.constant 220 : index
    scf.for %i = %c0 to %c220 step %c1 {
      scf.for %j = %c0 to %c3 step %c1 {
        %stiff = arith.constant 10.424 : f32
        %limit = arith.constant 1.200 : f32
        %a = memref.load %centre[%i, %j] : memref<220x3xf32>
        %b = memref.load %rest[%i, %j] : memref<220x3xf32>
        %d = arith.subf %b, %a : f32
        %f = arith.mulf %d, %stiff : f32
        %mag = math.absf %f : f32
        %yielded = arith.cmpf ogt, %mag, %limit : f32
        %r = scf.if %yielded -> (f32) {
          %s = math.copysign %limit, %f : f32
          scf.yield %s : f32
        } else {
          scf.yield %f : f32
        }
        memref.store %r, %stress[%i, %j] : memref<220x3xf32>
      }
    }
    return
  }
  func.func @advance_l1(%pos: memref<128x3xf32>, %vel: memref<128x3xf32>, %dt: f32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c128 = arith.constant 128 : index
    scf.for %i = %c0 to %c128 step %c1 {
      scf.for %j = %c0 to %c3 step %c1 {
        %damp = arith.constant 0.9361 : f32
        %x = memref.load %pos[%i, %j] : memref<128x3xf32>
        %v = memref.load %vel[%i, %j] : memref<128x3xf32>
        %w = arith.mulf %v, %damp : f32
        %y = math.fma %w, %dt, %x : f32
        memref.store %w, %vel[%i, %j] : memref<128x3xf32>
        memref.store %y, %pos[%i, %j] : memref<128x3xf32>
      }
    }
    return
  }
  func.func @relax_l1(%cells: memref<220x3xindex>, %pos: memref<128x3xf32>, %vel: memref<128x3xf32>, %rest: memref<220x3xf32>, %stress: memref<220x3xf32>, %dt: f32, %steps: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %centre = memref.alloc() : memref<220x3xf32>
    scf.for %s = %c0 to %steps step %c1 {
      func.call @centroids_l1(%cells, %pos, %centre) : (memref<220x3xindex>, memref<128x3xf32>, memref<220x3xf32>) -> ()
      func.call @pressure_l1(%centre, %rest, %stress) : (memref<220x3xf32>, memref<220x3xf32>, memref<220x3xf32>) -> ()
      func.call @advance_l1(%pos, %vel, %dt) : (memref<128x3xf32>, memref<128x3xf32>, f32) -> ()
    }
    memref.dealloc %centre : memref<220x3xf32>
    return
  }
  func.func @centroids_l2(%cells: memref<48x3xi32>, %pos: memref<32x3xf32>, %out: memref<48x3xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c48 = arith.constant 48 : index
    scf.for %i = %c0 to %c48 step %c1 {
      scf.for %j = %c0 to %c3 step %c1 {
        %zero = arith.constant 0.0 : f32
        %third = arith.constant 0.333333343 : f32
        %sum = scf.for %k = %c0 to %c3 step %c1 iter_args(%acc = %zero) -> (f32) {
          %raw = memref.load %cells[%i, %k] : memref<48x3xi32>
          %n = arith.index_cast %raw : i32 to index
          %p = memref.load %pos[%n, %j] : memref<32x3xf32>
          %next = arith.addf %acc, %p : f32
          scf.yield %next : f32
        }
        %mean = arith.mulf %sum, %third : f32
        memref.store %mean, %out[%i, %j] : memref<48x3xf32>
      }
    }
    return
  }
  func.func @pressure_l2(%centre: memref<48x3xf32>, %rest: memref<48x3xf32>, %stress: memref<48x3xf32>) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c48 = arith.constant 48 : index
    scf.for %i = %c0 to %c48 step %c1 {
      scf.for %j = %c0 to %c3 step %c1 {
        %stiff = arith.constant 37.128 : f32
        %limit = arith.constant 3.401 : f32
        %a = memref.load %centre[%i, %j] : memref<48x3xf32>
        %b = memref.load %rest[%i, %j] : memref<48x3xf32>
        %d = arith.subf %b, %a : f32
        %f = arith.mulf %d, %stiff : f32
        %mag = math.absf %f : f32
        %yielded = arith.cmpf ogt, %mag, %limit : f32
        %r = scf.if %yielded -> (f32) {
          %s = math.copysign %limit, %f : f32
          scf.yield %s : f32
        } else {
          scf.yield %f : f32
        }
        memref.store %r, %stress[%i, %j] : memref<48x3xf32>
      }
    }
    return
  }
  func.func @advance_l2(%pos: memref<32x3xf32>, %vel: memref<32x3xf32>, %dt: f32) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c32 = arith.constant 32 : index
    scf.for %i = %c0 to %c32 step %c1 {
      scf.for %j = %c0 to %c3 step %c1 {
        %damp = arith.constant 0.9689 : f32
        %x = memref.load %pos[%i, %j] : memref<32x3xf32>
        %v = memref.load %vel[%i, %j] : memref<32x3xf32>
        %w = arith.mulf %v, %damp : f32
        %y = math.fma %w, %dt, %x : f32
        memref.store %w, %vel[%i, %j] : memref<32x3xf32>
        memref.store %y, %pos[%i, %j] : memref<32x3xf32>
      }
    }
    return
  }
  func.func @relax_l2(%cells: memref<48x3xi32>, %pos: memref<32x3xf32>, %vel: memref<32x3xf32>, %rest: memref<48x3xf32>, %stress: memref<48x3xf32>, %dt: f32, %steps: index) {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %centre = memref.alloc() : memref<48x3xf32>
    scf.for %s = %c0 to %steps step %c1 {
      func.call @centroids_l2(%cells, %pos, %centre) : (memref<48x3xi32>, memref<32x3xf32>, memref<48x3xf32>) -> ()
      func.call @pressure_l2(%centre, %rest, %stress) : (memref<48x3xf32>, memref<48x3xf32>, memref<48x3xf32>) -> ()
      func.call @advance_l2(%pos, %vel, %dt) : (memref<32x3xf32>, memref<32x3xf32>, f32) -> ()
    }
    memref.dealloc %centre : memref<48x3xf32>
    return
  }
}
