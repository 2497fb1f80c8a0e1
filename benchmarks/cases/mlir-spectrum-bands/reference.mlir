llvm.func @f(%n: i16) {
  omp.wsloop {
    omp.loop_nest (%i) : i16 = (%n) to (%n) step (%n) {
      omp.yield
    }
  }
  llvm.return
}
