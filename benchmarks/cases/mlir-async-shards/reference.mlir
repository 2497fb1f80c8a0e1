func.func @process(%arg0: i1) {
  %token = async.execute {
    scf.if %arg0 {
      cf.assert %arg0, ""
    }
    async.yield
  }
  return
}
