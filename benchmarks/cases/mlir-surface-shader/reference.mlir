spirv.func @f(%c: i1) "None" {
  %r = spirv.mlir.selection -> i1 {
    spirv.BranchConditional %c, ^then, ^merge(%c : i1)
  ^then:
    spirv.Branch ^merge(%c : i1)
  ^merge(%v: i1):
    spirv.mlir.merge %v : i1
  }
  spirv.Return
}
