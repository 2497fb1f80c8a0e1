func.func @block_distance(%n: index, %v: vector<8xi32>) -> vector<8xi32> {
  %0 = scf.parallel (%i) = (%n) to (%n) step (%n) init (%v) -> vector<8xi32> {
    scf.reduce(%v : vector<8xi32>) {
    ^bb0(%a: vector<8xi32>, %b: vector<8xi32>):
      %1 = arith.addi %a, %b : vector<8xi32>
      scf.reduce.return %1 : vector<8xi32>
    }
  }
  return %0 : vector<8xi32>
}
