gpu.module @peak_module {
  gpu.func @peak(%arg0: f16) {
    %0 = gpu.all_reduce maxnumf %arg0 uniform {
    } : (f16) -> f16
    gpu.return
  }
}
