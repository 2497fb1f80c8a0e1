func.func @f() -> tensor<?xindex> {
  %heads = shape.const_shape [6] : tensor<1xindex>
  %tail = shape.concat %heads, %heads : tensor<1xindex>, tensor<1xindex> -> tensor<?xindex>
  return %tail : tensor<?xindex>
}
