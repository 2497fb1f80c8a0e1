func.func @f(%cells: memref<220x3xindex>, %i: index) -> index {
  %n = memref.load %cells[%i, %i] : memref<220x3xindex>
  return %n : index
}
