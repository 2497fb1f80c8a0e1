func.func @f(%m: memref<4x32x64xf32>, %i: index) -> f32 {
  %c1 = arith.constant 1 : index
  %line = memref.subview %m[%i, 0, 0] [1, 1, %c1] [1, 1, %c1] : memref<4x32x64xf32> to memref<?xf32, strided<[?], offset: ?>>
  %v = memref.load %line[%i] : memref<?xf32, strided<[?], offset: ?>>
  return %v : f32
}
