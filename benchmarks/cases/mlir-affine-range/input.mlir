#map = affine_map<(d0) -> (d0 + 1)>
#set = affine_set<(d0, d1) : (d0 - 1 >= 0, -d1 + 254 >= 0)>
#set1 = affine_set<(d0, d1) : (d0 - 1 >= 0, -d1 + 126 >= 0)>
#set2 = affine_set<(d0, d1) : (d0 - 1 >= 0, -d1 + 62 >= 0)>
#set3 = affine_set<(d0, d1) : (d0 - 1 >= 0, -d1 + 30 >= 0)>
#set4 = affine_set<(d0, d1) : (d0 - 1 >= 0, -d1 + 14 >= 0)>
module {
  func.func @heat_step0(%arg0: memref<256x256xf32>, %arg1: memref<256x256xf32>, %arg2: memref<256x256xi1>, %arg3: memref<256xf32>, %arg4: index, %arg5: f32) -> f32 {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 2.500000e-01 : f32
    %alloc = memref.alloc() : memref<256x256xf32>
    %alloc_1 = memref.alloc() : memref<256x256xf32>
    %alloc_2 = memref.alloc() : memref<256xf32>
    affine.for %arg6 = 0 to 256 {
      affine.for %arg7 = 0 to 256 {
        affine.store %cst, %alloc[%arg6, %arg7] : memref<256x256xf32>
      }
    }
    affine.for %arg6 = 0 to %arg4 {
      affine.for %arg7 = 1 to 255 {
        affine.for %arg8 = 1 to 255 {
          %1 = affine.load %arg0[%arg7 - 1, %arg8] : memref<256x256xf32>
          %2 = affine.load %arg0[%arg7 + 1, %arg8] : memref<256x256xf32>
          %3 = affine.load %arg0[%arg7, %arg8 - 1] : memref<256x256xf32>
          %4 = affine.load %arg0[%arg7, %arg8 + 1] : memref<256x256xf32>
          %5 = arith.addf %1, %2 : f32
          %6 = arith.addf %3, %4 : f32
          %7 = arith.addf %5, %6 : f32
          %8 = arith.mulf %7, %cst_0 : f32
          %9 = affine.load %arg1[%arg7, %arg8] : memref<256x256xf32>
          %10 = math.fma %9, %arg5, %8 : f32
          affine.store %10, %alloc[%arg7, %arg8] : memref<256x256xf32>
        }
      }
      affine.for %arg7 = 0 to 256 {
        affine.for %arg8 = 0 to 256 {
          %1 = affine.load %arg2[%arg7, %arg8] : memref<256x256xi1>
          %2 = affine.load %alloc[%arg7, %arg8] : memref<256x256xf32>
          %3 = affine.load %arg0[%arg7, %arg8] : memref<256x256xf32>
          %4 = arith.select %1, %2, %3 : f32
          %5 = arith.subf %4, %3 : f32
          affine.store %5, %alloc_1[%arg7, %arg8] : memref<256x256xf32>
          affine.if #set(%arg7, %arg8) {
            affine.store %4, %arg0[%arg7, %arg8] : memref<256x256xf32>
          }
        }
      }
    }
    affine.for %arg6 = 0 to 256 {
      %1 = affine.for %arg7 = 0 to #map(%arg6) iter_args(%arg8 = %cst) -> (f32) {
        %2 = affine.load %alloc_1[%arg6, %arg7] : memref<256x256xf32>
        %3 = affine.load %arg3[%arg7] : memref<256xf32>
        %4 = arith.mulf %2, %3 : f32
        %5 = arith.addf %arg8, %4 : f32
        affine.yield %5 : f32
      }
      affine.store %1, %alloc_2[%arg6] : memref<256xf32>
    }
    %0 = affine.for %arg6 = 0 to 256 iter_args(%arg7 = %cst) -> (f32) {
      %1 = affine.load %alloc_2[%arg6] : memref<256xf32>
      %2 = math.absf %1 : f32
      %3 = arith.maximumf %arg7, %2 : f32
      affine.yield %3 : f32
    }
    memref.dealloc %alloc : memref<256x256xf32>
    memref.dealloc %alloc_1 : memref<256x256xf32>
    memref.dealloc %alloc_2 : memref<256xf32>
    return %0 : f32
  }
  func.func @restrict0(%arg0: memref<256x256xf32>, %arg1: memref<128x128xf32>, %arg2: memref<2x2xf32>) {
    %cst = arith.constant 0.000000e+00 : f32
    %alloc = memref.alloc() : memref<65536xf32>
    affine.for %arg3 = 0 to 65536 {
      %0 = affine.load %arg0[%arg3 floordiv 256, %arg3 mod 256] : memref<256x256xf32>
      affine.store %0, %alloc[%arg3] : memref<65536xf32>
    }
    affine.for %arg3 = 0 to 128 {
      affine.for %arg4 = 0 to 128 {
        affine.store %cst, %arg1[%arg3, %arg4] : memref<128x128xf32>
      }
    }
    affine.for %arg3 = 0 to 128 {
      affine.for %arg4 = 0 to 128 {
        affine.for %arg5 = 0 to 2 {
          affine.for %arg6 = 0 to 2 {
            %0 = affine.load %alloc[(%arg3 * 2 + %arg5) * 256 + %arg4 * 2 + %arg6] : memref<65536xf32>
            %1 = affine.load %arg2[%arg5, %arg6] : memref<2x2xf32>
            %2 = affine.load %arg1[%arg3, %arg4] : memref<128x128xf32>
            %3 = math.fma %0, %1, %2 : f32
            affine.store %3, %arg1[%arg3, %arg4] : memref<128x128xf32>
          }
        }
      }
    }
    memref.dealloc %alloc : memref<65536xf32>
    return
  }
  func.func @heat_step1(%arg0: memref<128x128xf32>, %arg1: memref<128x128xf32>, %arg2: memref<128x128xi1>, %arg3: memref<128xf32>, %arg4: index, %arg5: f32) -> f32 {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 2.500000e-01 : f32
    %alloc = memref.alloc() : memref<128x128xf32>
    %alloc_1 = memref.alloc() : memref<128x128xf32>
    %alloc_2 = memref.alloc() : memref<128xf32>
    affine.for %arg6 = 0 to 128 {
      affine.for %arg7 = 0 to 128 {
        affine.store %cst, %alloc[%arg6, %arg7] : memref<128x128xf32>
      }
    }
    affine.for %arg6 = 0 to %arg4 {
      affine.for %arg7 = 1 to 127 {
        affine.for %arg8 = 1 to 127 {
          %1 = affine.load %arg0[%arg7 - 1, %arg8] : memref<128x128xf32>
          %2 = affine.load %arg0[%arg7 + 1, %arg8] : memref<128x128xf32>
          %3 = affine.load %arg0[%arg7, %arg8 - 1] : memref<128x128xf32>
          %4 = affine.load %arg0[%arg7, %arg8 + 1] : memref<128x128xf32>
          %5 = arith.addf %1, %2 : f32
          %6 = arith.addf %3, %4 : f32
          %7 = arith.addf %5, %6 : f32
          %8 = arith.mulf %7, %cst_0 : f32
          %9 = affine.load %arg1[%arg7, %arg8] : memref<128x128xf32>
          %10 = math.fma %9, %arg5, %8 : f32
          affine.store %10, %alloc[%arg7, %arg8] : memref<128x128xf32>
        }
      }
      affine.for %arg7 = 0 to 128 {
        affine.for %arg8 = 0 to 128 {
          %1 = affine.load %arg2[%arg7, %arg8] : memref<128x128xi1>
          %2 = affine.load %alloc[%arg7, %arg8] : memref<128x128xf32>
          %3 = affine.load %arg0[%arg7, %arg8] : memref<128x128xf32>
          %4 = arith.select %1, %2, %3 : f32
          %5 = arith.subf %4, %3 : f32
          affine.store %5, %alloc_1[%arg7, %arg8] : memref<128x128xf32>
          affine.if #set1(%arg7, %arg8) {
            affine.store %4, %arg0[%arg7, %arg8] : memref<128x128xf32>
          }
        }
      }
    }
    affine.for %arg6 = 0 to 128 {
      %1 = affine.for %arg7 = 0 to #map(%arg6) iter_args(%arg8 = %cst) -> (f32) {
        %2 = affine.load %alloc_1[%arg6, %arg7] : memref<128x128xf32>
        %3 = affine.load %arg3[%arg7] : memref<128xf32>
        %4 = arith.mulf %2, %3 : f32
        %5 = arith.addf %arg8, %4 : f32
        affine.yield %5 : f32
      }
      affine.store %1, %alloc_2[%arg6] : memref<128xf32>
    }
    %0 = affine.for %arg6 = 0 to 128 iter_args(%arg7 = %cst) -> (f32) {
      %1 = affine.load %alloc_2[%arg6] : memref<128xf32>
      %2 = math.absf %1 : f32
      %3 = arith.maximumf %arg7, %2 : f32
      affine.yield %3 : f32
    }
    memref.dealloc %alloc : memref<128x128xf32>
    memref.dealloc %alloc_1 : memref<128x128xf32>
    memref.dealloc %alloc_2 : memref<128xf32>
    return %0 : f32
  }
  func.func @restrict1(%arg0: memref<128x128xf32>, %arg1: memref<64x64xf32>, %arg2: memref<2x2xf32>) {
    %cst = arith.constant 0.000000e+00 : f32
    %alloc = memref.alloc() : memref<16384xf32>
    affine.for %arg3 = 0 to 16384 {
      %0 = affine.load %arg0[%arg3 floordiv 128, %arg3 mod 128] : memref<128x128xf32>
      affine.store %0, %alloc[%arg3] : memref<16384xf32>
    }
    affine.for %arg3 = 0 to 64 {
      affine.for %arg4 = 0 to 64 {
        affine.store %cst, %arg1[%arg3, %arg4] : memref<64x64xf32>
      }
    }
    affine.for %arg3 = 0 to 64 {
      affine.for %arg4 = 0 to 64 {
        affine.for %arg5 = 0 to 2 {
          affine.for %arg6 = 0 to 2 {
            %0 = affine.load %alloc[(%arg3 * 2 + %arg5) * 128 + %arg4 * 2 + %arg6] : memref<16384xf32>
            %1 = affine.load %arg2[%arg5, %arg6] : memref<2x2xf32>
            %2 = affine.load %arg1[%arg3, %arg4] : memref<64x64xf32>
            %3 = math.fma %0, %1, %2 : f32
            affine.store %3, %arg1[%arg3, %arg4] : memref<64x64xf32>
          }
        }
      }
    }
    memref.dealloc %alloc : memref<16384xf32>
    return
  }
  func.func @heat_step2(%arg0: memref<64x64xf32>, %arg1: memref<64x64xf32>, %arg2: memref<64x64xi1>, %arg3: memref<64xf32>, %arg4: index, %arg5: f32) -> f32 {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 2.500000e-01 : f32
    %alloc = memref.alloc() : memref<64x64xf32>
    %alloc_1 = memref.alloc() : memref<64x64xf32>
    %alloc_2 = memref.alloc() : memref<64xf32>
    affine.for %arg6 = 0 to 64 {
      affine.for %arg7 = 0 to 64 {
        affine.store %cst, %alloc[%arg6, %arg7] : memref<64x64xf32>
      }
    }
    affine.for %arg6 = 0 to %arg4 {
      affine.for %arg7 = 1 to 63 {
        affine.for %arg8 = 1 to 63 {
          %1 = affine.load %arg0[%arg7 - 1, %arg8] : memref<64x64xf32>
          %2 = affine.load %arg0[%arg7 + 1, %arg8] : memref<64x64xf32>
          %3 = affine.load %arg0[%arg7, %arg8 - 1] : memref<64x64xf32>
          %4 = affine.load %arg0[%arg7, %arg8 + 1] : memref<64x64xf32>
          %5 = arith.addf %1, %2 : f32
          %6 = arith.addf %3, %4 : f32
          %7 = arith.addf %5, %6 : f32
          %8 = arith.mulf %7, %cst_0 : f32
          %9 = affine.load %arg1[%arg7, %arg8] : memref<64x64xf32>
          %10 = math.fma %9, %arg5, %8 : f32
          affine.store %10, %alloc[%arg7, %arg8] : memref<64x64xf32>
        }
      }
      affine.for %arg7 = 0 to 64 {
        affine.for %arg8 = 0 to 64 {
          %1 = affine.load %arg2[%arg7, %arg8] : memref<64x64xi1>
          %2 = affine.load %alloc[%arg7, %arg8] : memref<64x64xf32>
          %3 = affine.load %arg0[%arg7, %arg8] : memref<64x64xf32>
          %4 = arith.select %1, %2, %3 : f32
          %5 = arith.subf %4, %3 : f32
          affine.store %5, %alloc_1[%arg7, %arg8] : memref<64x64xf32>
          affine.if #set2(%arg7, %arg8) {
            affine.store %4, %arg0[%arg7, %arg8] : memref<64x64xf32>
          }
        }
      }
    }
    affine.for %arg6 = 0 to 64 {
      %1 = affine.for %arg7 = 0 to #map(%arg6) iter_args(%arg8 = %cst) -> (f32) {
        %2 = affine.load %alloc_1[%arg6, %arg7] : memref<64x64xf32>
        %3 = affine.load %arg3[%arg7] : memref<64xf32>
        %4 = arith.mulf %2, %3 : f32
        %5 = arith.addf %arg8, %4 : f32
        affine.yield %5 : f32
      }
      affine.store %1, %alloc_2[%arg6] : memref<64xf32>
    }
    %0 = affine.for %arg6 = 0 to 64 iter_args(%arg7 = %cst) -> (f32) {
      %1 = affine.load %alloc_2[%arg6] : memref<64xf32>
      %2 = math.absf %1 : f32
      %3 = arith.maximumf %arg7, %2 : f32
      affine.yield %3 : f32
    }
    memref.dealloc %alloc : memref<64x64xf32>
    memref.dealloc %alloc_1 : memref<64x64xf32>
    memref.dealloc %alloc_2 : memref<64xf32>
    return %0 : f32
  }
  func.func @restrict2(%arg0: memref<64x64xf32>, %arg1: memref<32x32xf32>, %arg2: memref<2x2xf32>) {
    %cst = arith.constant 0.000000e+00 : f32
    %alloc = memref.alloc() : memref<4096xf32>
    affine.for %arg3 = 0 to 4096 {
      %0 = affine.load %arg0[%arg3 floordiv 64, %arg3 mod 64] : memref<64x64xf32>
      affine.store %0, %alloc[%arg3] : memref<4096xf32>
    }
    affine.for %arg3 = 0 to 32 {
      affine.for %arg4 = 0 to 32 {
        affine.store %cst, %arg1[%arg3, %arg4] : memref<32x32xf32>
      }
    }
    affine.for %arg3 = 0 to 32 {
      affine.for %arg4 = 0 to 32 {
        affine.for %arg5 = 0 to 2 {
          affine.for %arg6 = 0 to 2 {
            %0 = affine.load %alloc[(%arg3 * 2 + %arg5) * 64 + %arg4 * 2 + %arg6] : memref<4096xf32>
            %1 = affine.load %arg2[%arg5, %arg6] : memref<2x2xf32>
            %2 = affine.load %arg1[%arg3, %arg4] : memref<32x32xf32>
            %3 = math.fma %0, %1, %2 : f32
            affine.store %3, %arg1[%arg3, %arg4] : memref<32x32xf32>
          }
        }
      }
    }
    memref.dealloc %alloc : memref<4096xf32>
    return
  }
  func.func @heat_step3(%arg0: memref<32x32xf32>, %arg1: memref<32x32xf32>, %arg2: memref<32x32xi1>, %arg3: memref<32xf32>, %arg4: index, %arg5: f32) -> f32 {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 2.500000e-01 : f32
    %alloc = memref.alloc() : memref<32x32xf32>
    %alloc_1 = memref.alloc() : memref<32x32xf32>
    %alloc_2 = memref.alloc() : memref<32xf32>
    affine.for %arg6 = 0 to 32 {
      affine.for %arg7 = 0 to 32 {
        affine.store %cst, %alloc[%arg6, %arg7] : memref<32x32xf32>
      }
    }
    affine.for %arg6 = 0 to %arg4 {
      affine.for %arg7 = 1 to 31 {
        affine.for %arg8 = 1 to 31 {
          %1 = affine.load %arg0[%arg7 - 1, %arg8] : memref<32x32xf32>
          %2 = affine.load %arg0[%arg7 + 1, %arg8] : memref<32x32xf32>
          %3 = affine.load %arg0[%arg7, %arg8 - 1] : memref<32x32xf32>
          %4 = affine.load %arg0[%arg7, %arg8 + 1] : memref<32x32xf32>
          %5 = arith.addf %1, %2 : f32
          %6 = arith.addf %3, %4 : f32
          %7 = arith.addf %5, %6 : f32
          %8 = arith.mulf %7, %cst_0 : f32
          %9 = affine.load %arg1[%arg7, %arg8] : memref<32x32xf32>
          %10 = math.fma %9, %arg5, %8 : f32
          affine.store %10, %alloc[%arg7, %arg8] : memref<32x32xf32>
        }
      }
      affine.for %arg7 = 0 to 32 {
        affine.for %arg8 = 0 to 32 {
          %1 = affine.load %arg2[%arg7, %arg8] : memref<32x32xi1>
          %2 = affine.load %alloc[%arg7, %arg8] : memref<32x32xf32>
          %3 = affine.load %arg0[%arg7, %arg8] : memref<32x32xf32>
          %4 = arith.select %1, %2, %3 : f32
          %5 = arith.subf %4, %3 : f32
          affine.store %5, %alloc_1[%arg7, %arg8] : memref<32x32xf32>
          affine.if #set3(%arg7, %arg8) {
            affine.store %4, %arg0[%arg7, %arg8] : memref<32x32xf32>
          }
        }
      }
    }
    affine.for %arg6 = 0 to 32 {
      %1 = affine.for %arg7 = 0 to #map(%arg6) iter_args(%arg8 = %cst) -> (f32) {
        %2 = affine.load %alloc_1[%arg6, %arg7] : memref<32x32xf32>
        %3 = affine.load %arg3[%arg7] : memref<32xf32>
        %4 = arith.mulf %2, %3 : f32
        %5 = arith.addf %arg8, %4 : f32
        affine.yield %5 : f32
      }
      affine.store %1, %alloc_2[%arg6] : memref<32xf32>
    }
    %0 = affine.for %arg6 = 0 to 32 iter_args(%arg7 = %cst) -> (f32) {
      %1 = affine.load %alloc_2[%arg6] : memref<32xf32>
      %2 = math.absf %1 : f32
      %3 = arith.maximumf %arg7, %2 : f32
      affine.yield %3 : f32
    }
    memref.dealloc %alloc : memref<32x32xf32>
    memref.dealloc %alloc_1 : memref<32x32xf32>
    memref.dealloc %alloc_2 : memref<32xf32>
    return %0 : f32
  }
  func.func @restrict3(%arg0: memref<32x32xf32>, %arg1: memref<16x16xf32>, %arg2: memref<2x2xf32>) {
    %cst = arith.constant 0.000000e+00 : f32
    %alloc = memref.alloc() : memref<1024xf32>
    affine.for %arg3 = 0 to 1024 {
      %0 = affine.load %arg0[%arg3 floordiv 32, %arg3 mod 32] : memref<32x32xf32>
      affine.store %0, %alloc[%arg3] : memref<1024xf32>
    }
    affine.for %arg3 = 0 to 16 {
      affine.for %arg4 = 0 to 16 {
        affine.store %cst, %arg1[%arg3, %arg4] : memref<16x16xf32>
      }
    }
    affine.for %arg3 = 0 to 16 {
      affine.for %arg4 = 0 to 16 {
        affine.for %arg5 = 0 to 2 {
          affine.for %arg6 = 0 to 2 {
            %0 = affine.load %alloc[(%arg3 * 2 + %arg5) * 32 + %arg4 * 2 + %arg6] : memref<1024xf32>
            %1 = affine.load %arg2[%arg5, %arg6] : memref<2x2xf32>
            %2 = affine.load %arg1[%arg3, %arg4] : memref<16x16xf32>
            %3 = math.fma %0, %1, %2 : f32
            affine.store %3, %arg1[%arg3, %arg4] : memref<16x16xf32>
          }
        }
      }
    }
    memref.dealloc %alloc : memref<1024xf32>
    return
  }
  func.func @heat_step4(%arg0: memref<16x16xf32>, %arg1: memref<16x16xf32>, %arg2: memref<16x16xi1>, %arg3: memref<16xf32>, %arg4: index, %arg5: f32) -> f32 {
    %cst = arith.constant 0.000000e+00 : f32
    %cst_0 = arith.constant 2.500000e-01 : f32
    %alloc = memref.alloc() : memref<16x16xf32>
    %alloc_1 = memref.alloc() : memref<16x16xf32>
    %alloc_2 = memref.alloc() : memref<16xf32>
    affine.for %arg6 = 0 to 16 {
      affine.for %arg7 = 0 to 16 {
        affine.store %cst, %alloc[%arg6, %arg7] : memref<16x16xf32>
      }
    }
    affine.for %arg6 = 0 to %arg4 {
      affine.for %arg7 = 1 to 15 {
        affine.for %arg8 = 1 to 15 {
          %1 = affine.load %arg0[%arg7 - 1, %arg8] : memref<16x16xf32>
          %2 = affine.load %arg0[%arg7 + 1, %arg8] : memref<16x16xf32>
          %3 = affine.load %arg0[%arg7, %arg8 - 1] : memref<16x16xf32>
          %4 = affine.load %arg0[%arg7, %arg8 + 1] : memref<16x16xf32>
          %5 = arith.addf %1, %2 : f32
          %6 = arith.addf %3, %4 : f32
          %7 = arith.addf %5, %6 : f32
          %8 = arith.mulf %7, %cst_0 : f32
          %9 = affine.load %arg1[%arg7, %arg8] : memref<16x16xf32>
          %10 = math.fma %9, %arg5, %8 : f32
          affine.store %10, %alloc[%arg7, %arg8] : memref<16x16xf32>
        }
      }
      affine.for %arg7 = 0 to 16 {
        affine.for %arg8 = 0 to 16 {
          %1 = affine.load %arg2[%arg7, %arg8] : memref<16x16xi1>
          %2 = affine.load %alloc[%arg7, %arg8] : memref<16x16xf32>
          %3 = affine.load %arg0[%arg7, %arg8] : memref<16x16xf32>
          %4 = arith.select %1, %2, %3 : f32
          %5 = arith.subf %4, %3 : f32
          affine.store %5, %alloc_1[%arg7, %arg8] : memref<16x16xf32>
          affine.if #set4(%arg7, %arg8) {
            affine.store %4, %arg0[%arg7, %arg8] : memref<16x16xf32>
          }
        }
      }
    }
    affine.for %arg6 = 0 to 16 {
      %1 = affine.for %arg7 = 0 to #map(%arg6) iter_args(%arg8 = %cst) -> (f32) {
        %2 = affine.load %alloc_1[%arg6, %arg7] : memref<16x16xf32>
        %3 = affine.load %arg3[%arg7] : memref<16xf32>
        %4 = arith.mulf %2, %3 : f32
        %5 = arith.addf %arg8, %4 : f32
        affine.yield %5 : f32
      }
      affine.store %1, %alloc_2[%arg6] : memref<16xf32>
    }
    %0 = affine.for %arg6 = 0 to 16 iter_args(%arg7 = %cst) -> (f32) {
      %1 = affine.load %alloc_2[%arg6] : memref<16xf32>
      %2 = math.absf %1 : f32
      %3 = arith.maximumf %arg7, %2 : f32
      affine.yield %3 : f32
    }
    memref.dealloc %alloc : memref<16x16xf32>
    memref.dealloc %alloc_1 : memref<16x16xf32>
    memref.dealloc %alloc_2 : memref<16xf32>
    return %0 : f32
  }
  func.func @restrict4(%arg0: memref<16x16xf32>, %arg1: memref<8x8xf32>, %arg2: memref<2x2xf32>) {
    %cst = arith.constant 0.000000e+00 : f32
    %alloc = memref.alloc() : memref<256xf32>
    affine.for %arg3 = 0 to 256 {
      %0 = affine.load %arg0[%arg3 floordiv 16, %arg3 mod 16] : memref<16x16xf32>
      affine.store %0, %alloc[%arg3] : memref<256xf32>
    }
    affine.for %arg3 = 0 to 8 {
      affine.for %arg4 = 0 to 8 {
        affine.store %cst, %arg1[%arg3, %arg4] : memref<8x8xf32>
      }
    }
    affine.for %arg3 = 0 to 8 {
      affine.for %arg4 = 0 to 8 {
        affine.for %arg5 = 0 to 2 {
          affine.for %arg6 = 0 to 2 {
            %0 = affine.load %alloc[(%arg3 * 2 + %arg5) * 16 + %arg4 * 2 + %arg6] : memref<256xf32>
            %1 = affine.load %arg2[%arg5, %arg6] : memref<2x2xf32>
            %2 = affine.load %arg1[%arg3, %arg4] : memref<8x8xf32>
            %3 = math.fma %0, %1, %2 : f32
            affine.store %3, %arg1[%arg3, %arg4] : memref<8x8xf32>
          }
        }
      }
    }
    memref.dealloc %alloc : memref<256xf32>
    return
  }
  func.func @v_cycle(%arg0: memref<256x256xf32>, %arg1: memref<2x2xf32>, %arg2: f32) -> f32 {
    %c4 = arith.constant 4 : index
    %cst = arith.constant 0.000000e+00 : f32
    %alloc = memref.alloc() : memref<256x256xf32>
    %alloc_0 = memref.alloc() : memref<256x256xi1>
    %alloc_1 = memref.alloc() : memref<256xf32>
    %alloc_2 = memref.alloc() : memref<128x128xf32>
    %0 = call @heat_step0(%arg0, %alloc, %alloc_0, %alloc_1, %c4, %arg2) : (memref<256x256xf32>, memref<256x256xf32>, memref<256x256xi1>, memref<256xf32>, index, f32) -> f32
    call @restrict0(%arg0, %alloc_2, %arg1) : (memref<256x256xf32>, memref<128x128xf32>, memref<2x2xf32>) -> ()
    %1 = arith.addf %cst, %0 : f32
    %alloc_3 = memref.alloc() : memref<128x128xf32>
    %alloc_4 = memref.alloc() : memref<128x128xi1>
    %alloc_5 = memref.alloc() : memref<128xf32>
    %alloc_6 = memref.alloc() : memref<64x64xf32>
    %2 = call @heat_step1(%alloc_2, %alloc_3, %alloc_4, %alloc_5, %c4, %arg2) : (memref<128x128xf32>, memref<128x128xf32>, memref<128x128xi1>, memref<128xf32>, index, f32) -> f32
    call @restrict1(%alloc_2, %alloc_6, %arg1) : (memref<128x128xf32>, memref<64x64xf32>, memref<2x2xf32>) -> ()
    %3 = arith.addf %1, %2 : f32
    %alloc_7 = memref.alloc() : memref<64x64xf32>
    %alloc_8 = memref.alloc() : memref<64x64xi1>
    %alloc_9 = memref.alloc() : memref<64xf32>
    %alloc_10 = memref.alloc() : memref<32x32xf32>
    %4 = call @heat_step2(%alloc_6, %alloc_7, %alloc_8, %alloc_9, %c4, %arg2) : (memref<64x64xf32>, memref<64x64xf32>, memref<64x64xi1>, memref<64xf32>, index, f32) -> f32
    call @restrict2(%alloc_6, %alloc_10, %arg1) : (memref<64x64xf32>, memref<32x32xf32>, memref<2x2xf32>) -> ()
    %5 = arith.addf %3, %4 : f32
    %alloc_11 = memref.alloc() : memref<32x32xf32>
    %alloc_12 = memref.alloc() : memref<32x32xi1>
    %alloc_13 = memref.alloc() : memref<32xf32>
    %alloc_14 = memref.alloc() : memref<16x16xf32>
    %6 = call @heat_step3(%alloc_10, %alloc_11, %alloc_12, %alloc_13, %c4, %arg2) : (memref<32x32xf32>, memref<32x32xf32>, memref<32x32xi1>, memref<32xf32>, index, f32) -> f32
    call @restrict3(%alloc_10, %alloc_14, %arg1) : (memref<32x32xf32>, memref<16x16xf32>, memref<2x2xf32>) -> ()
    %7 = arith.addf %5, %6 : f32
    %alloc_15 = memref.alloc() : memref<16x16xf32>
    %alloc_16 = memref.alloc() : memref<16x16xi1>
    %alloc_17 = memref.alloc() : memref<16xf32>
    %alloc_18 = memref.alloc() : memref<8x8xf32>
    %8 = call @heat_step4(%alloc_14, %alloc_15, %alloc_16, %alloc_17, %c4, %arg2) : (memref<16x16xf32>, memref<16x16xf32>, memref<16x16xi1>, memref<16xf32>, index, f32) -> f32
    call @restrict4(%alloc_14, %alloc_18, %arg1) : (memref<16x16xf32>, memref<8x8xf32>, memref<2x2xf32>) -> ()
    %9 = arith.addf %7, %8 : f32
    return %9 : f32
  }
}

