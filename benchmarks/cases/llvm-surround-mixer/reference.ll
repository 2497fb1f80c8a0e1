define <6 x i16> @f(<6 x i16> %x) {
  %norm = call <6 x i16> @llvm.sdiv.fix.sat.v6i16(<6 x i16> %x, <6 x i16> %x, i32 12)
  ret <6 x i16> %norm
}
