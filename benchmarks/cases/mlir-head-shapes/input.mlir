module @dynamic_shapes {
  func.func private @residual_shape_0(%x: tensor<?x?x64xf32>, %bias: tensor<?x64xf32>) -> tensor<?xindex> {
    %sx = shape.shape_of %x : tensor<?x?x64xf32> -> tensor<3xindex>
    %sb = shape.shape_of %bias : tensor<?x64xf32> -> tensor<2xindex>
    %ok = shape.cstr_broadcastable %sx, %sb : tensor<3xindex>, tensor<2xindex>
    %r = shape.assuming %ok -> (tensor<?xindex>) {
      %s = shape.broadcast %sx, %sb : tensor<3xindex>, tensor<2xindex> -> tensor<?xindex>
      shape.assuming_yield %s : tensor<?xindex>
    }
    return %r : tensor<?xindex>
  }
  func.func private @split_heads_shape_0(%s: tensor<?xindex>) -> tensor<?xindex> {
    %c2 = arith.constant 2 : index
    %h = arith.constant 4 : index
    %width = shape.get_extent %s, %c2 : tensor<?xindex>, index -> index
    %lead, %rest = "shape.split_at"(%s, %c2) : (tensor<?xindex>, index) -> (tensor<?xindex>, tensor<?xindex>)
    %depth = shape.div %width, %h : index, index -> index
    %pair = tensor.from_elements %h, %depth : tensor<2xindex>
    %tail = tensor.cast %pair : tensor<2xindex> to tensor<?xindex>
    %r = shape.concat %lead, %tail : tensor<?xindex>, tensor<?xindex> -> tensor<?xindex>
    return %r : tensor<?xindex>
  }
  func.func @block_0(%x: tensor<?x?x64xf32>, %bias: tensor<?x64xf32>, %mask: tensor<?x?xi1>) -> (tensor<*xf32>, index) {
    %c2 = arith.constant 2 : index
    %bytes = arith.constant 4 : index
    %s = call @residual_shape_0(%x, %bias) : (tensor<?x?x64xf32>, tensor<?x64xf32>) -> tensor<?xindex>
    %lead, %rest = "shape.split_at"(%s, %c2) : (tensor<?xindex>, index) -> (tensor<?xindex>, tensor<?xindex>)
    %sm = shape.shape_of %mask : tensor<?x?xi1> -> tensor<?xindex>
    %same = shape.cstr_eq %lead, %sm : tensor<?xindex>, tensor<?xindex>
    %count = shape.num_elements %s : tensor<?xindex> -> index
    %small = arith.constant 1048576 : index
    %fits = arith.cmpi ule, %count, %small : index
    %budget = shape.cstr_require %fits, "activation exceeds the workspace"
    %all = shape.assuming_all %same, %budget
    %y = shape.assuming %all -> (tensor<*xf32>) {
      %act = math.erf %x : tensor<?x?x64xf32>
      %gated = arith.mulf %act, %x : tensor<?x?x64xf32>
      %t = func.call @split_heads_shape_0(%s) : (tensor<?xindex>) -> tensor<?xindex>
      %v = tensor.reshape %gated(%t) : (tensor<?x?x64xf32>, tensor<?xindex>) -> tensor<*xf32>
      shape.assuming_yield %v : tensor<*xf32>
    }
    %size = shape.mul %count, %bytes : index, index -> index
    return %y, %size : tensor<*xf32>, index
  }
  func.func private @residual_shape_1(%x: tensor<?x?x128xf32>, %bias: tensor<?x128xf32>) -> tensor<?xindex> {
    %sx = shape.shape_of %x : tensor<?x?x128xf32> -> tensor<3xindex>
    %sb = shape.shape_of %bias : tensor<?x128xf32> -> tensor<2xindex>
    %ok = shape.cstr_broadcastable %sx, %sb : tensor<3xindex>, tensor<2xindex>
    %r = shape.assuming %ok -> (tensor<?xindex>) {
      %s = shape.broadcast %sx, %sb : tensor<3xindex>, tensor<2xindex> -> tensor<?xindex>
      shape.assuming_yield %s : tensor<?xindex>
    }
    return %r : tensor<?xindex>
  }
  func.func private @split_heads_shape_1(%s: tensor<?xindex>) -> tensor<?xindex> {
    %c2 = arith.constant 2 : index
    %h = arith.constant 8 : index
    %width = shape.get_extent %s, %c2 : tensor<?xindex>, index -> index
    %lead, %rest = "shape.split_at"(%s, %c2) : (tensor<?xindex>, index) -> (tensor<?xindex>, tensor<?xindex>)
    %depth = shape.div %width, %h : index, index -> index
    %pair = tensor.from_elements %h, %depth : tensor<2xindex>
    %tail = tensor.cast %pair : tensor<2xindex> to tensor<?xindex>
    %r = shape.concat %lead, %tail : tensor<?xindex>, tensor<?xindex> -> tensor<?xindex>
    return %r : tensor<?xindex>
  }
  func.func @block_1(%x: tensor<?x?x128xf32>, %bias: tensor<?x128xf32>, %mask: tensor<?x?xi1>) -> (tensor<*xf32>, index) {
    %c2 = arith.constant 2 : index
    %bytes = arith.constant 8 : index
    %s = call @residual_shape_1(%x, %bias) : (tensor<?x?x128xf32>, tensor<?x128xf32>) -> tensor<?xindex>
    %lead, %rest = "shape.split_at"(%s, %c2) : (tensor<?xindex>, index) -> (tensor<?xindex>, tensor<?xindex>)
    %sm = shape.shape_of %mask : tensor<?x?xi1> -> tensor<?xindex>
    %same = shape.cstr_eq %lead, %sm : tensor<?xindex>, tensor<?xindex>
    %count = shape.num_elements %s : tensor<?xindex> -> index
    %small = arith.constant 2097152 : index
    %fits = arith.cmpi ule, %count, %small : index
    %budget = shape.cstr_require %fits, "activation exceeds the workspace"
    %all = shape.assuming_all %same, %budget
    %y = shape.assuming %all -> (tensor<*xf32>) {
      %act = math.tanh %x : tensor<?x?x128xf32>
      %gated = arith.mulf %act, %x : tensor<?x?x128xf32>
      %t = func.call @split_heads_shape_1(%s) : (tensor<?xindex>) -> tensor<?xindex>
      %v = tensor.reshape %gated(%t) : (tensor<?x?x128xf32>, tensor<?xindex>) -> tensor<*xf32>
      shape.assuming_yield %v : tensor<*xf32>
    }
    %size = shape.mul %count, %bytes : index, index -> index
    return %y, %size : tensor<*xf32>, index
  }
  func.func private @residual_shape_2(%x: tensor<?x?x96xf32>, %bias: tensor<?x96xf32>) -> tensor<?xindex> {
    %sx = shape.shape_of %x : tensor<?x?x96xf32> -> tensor<3xindex>
    %sb = shape.shape_of %bias : tensor<?x96xf32> -> tensor<2xindex>
    %ok = shape.cstr_broadcastable %sx, %sb : tensor<3xindex>, tensor<2xindex>
    %r = shape.assuming %ok -> (tensor<?xindex>) {
      %s = shape.broadcast %sx, %sb : tensor<3xindex>, tensor<2xindex> -> tensor<?xindex>
      shape.assuming_yield %s : tensor<?xindex>
    }
    return %r : tensor<?xindex>
  }
  func.func private @split_heads_shape_2(%s: tensor<?xindex>) -> tensor<?xindex> {
    %c2 = arith.constant 2 : index
    %h = arith.constant 6 : index
    %width = shape.get_extent %s, %c2 : tensor<?xindex>, index -> index
    %lead, %rest = "shape.split_at"(%s, %c2) : (tensor<?xindex>, index) -> (tensor<?xindex>, tensor<?xindex>)
    %heads = shape.const_shape [6] : tensor<1xindex>
    %depth = shape.const_shape [16] : tensor<1xindex>
    %tail = shape.concat %heads, %depth : tensor<1xindex>, tensor<1xindex> -> tensor<?xindex>
    %r = shape.concat %lead, %tail : tensor<?xindex>, tensor<?xindex> -> tensor<?xindex>
    return %r : tensor<?xindex>
  }
  func.func @block_2(%x: tensor<?x?x96xf32>, %bias: tensor<?x96xf32>, %mask: tensor<?x?xi1>) -> (tensor<*xf32>, index) {
    %c2 = arith.constant 2 : index
    %bytes = arith.constant 4 : index
    %s = call @residual_shape_2(%x, %bias) : (tensor<?x?x96xf32>, tensor<?x96xf32>) -> tensor<?xindex>
    %lead, %rest = "shape.split_at"(%s, %c2) : (tensor<?xindex>, index) -> (tensor<?xindex>, tensor<?xindex>)
    %sm = shape.shape_of %mask : tensor<?x?xi1> -> tensor<?xindex>
    %same = shape.cstr_eq %lead, %sm : tensor<?xindex>, tensor<?xindex>
    %count = shape.num_elements %s : tensor<?xindex> -> index
    %small = arith.constant 4194304 : index
    %fits = arith.cmpi ule, %count, %small : index
    %budget = shape.cstr_require %fits, "activation exceeds the workspace"
    %all = shape.assuming_all %same, %budget
    %y = shape.assuming %all -> (tensor<*xf32>) {
      %act = math.erf %x : tensor<?x?x96xf32>
      %gated = arith.mulf %act, %x : tensor<?x?x96xf32>
      %t = func.call @split_heads_shape_2(%s) : (tensor<?xindex>) -> tensor<?xindex>
      %v = tensor.reshape %gated(%t) : (tensor<?x?x96xf32>, tensor<?xindex>) -> tensor<*xf32>
      shape.assuming_yield %v : tensor<*xf32>
    }
    %size = shape.mul %count, %bytes : index, index -> index
    return %y, %size : tensor<*xf32>, index
  }
  func.func private @residual_shape_3(%x: tensor<?x?x256xf32>, %bias: tensor<?x256xf32>) -> tensor<?xindex> {
    %sx = shape.shape_of %x : tensor<?x?x256xf32> -> tensor<3xindex>
    %sb = shape.shape_of %bias : tensor<?x256xf32> -> tensor<2xindex>
    %ok = shape.cstr_broadcastable %sx, %sb : tensor<3xindex>, tensor<2xindex>
    %r = shape.assuming %ok -> (tensor<?xindex>) {
      %s = shape.broadcast %sx, %sb : tensor<3xindex>, tensor<2xindex> -> tensor<?xindex>
      shape.assuming_yield %s : tensor<?xindex>
    }
    return %r : tensor<?xindex>
  }
  func.func private @split_heads_shape_3(%s: tensor<?xindex>) -> tensor<?xindex> {
    %c2 = arith.constant 2 : index
    %h = arith.constant 8 : index
    %width = shape.get_extent %s, %c2 : tensor<?xindex>, index -> index
    %lead, %rest = "shape.split_at"(%s, %c2) : (tensor<?xindex>, index) -> (tensor<?xindex>, tensor<?xindex>)
    %depth = shape.div %width, %h : index, index -> index
    %pair = tensor.from_elements %h, %depth : tensor<2xindex>
    %tail = tensor.cast %pair : tensor<2xindex> to tensor<?xindex>
    %r = shape.concat %lead, %tail : tensor<?xindex>, tensor<?xindex> -> tensor<?xindex>
    return %r : tensor<?xindex>
  }
  func.func @block_3(%x: tensor<?x?x256xf32>, %bias: tensor<?x256xf32>, %mask: tensor<?x?xi1>) -> (tensor<*xf32>, index) {
    %c2 = arith.constant 2 : index
    %bytes = arith.constant 12 : index
    %s = call @residual_shape_3(%x, %bias) : (tensor<?x?x256xf32>, tensor<?x256xf32>) -> tensor<?xindex>
    %lead, %rest = "shape.split_at"(%s, %c2) : (tensor<?xindex>, index) -> (tensor<?xindex>, tensor<?xindex>)
    %sm = shape.shape_of %mask : tensor<?x?xi1> -> tensor<?xindex>
    %same = shape.cstr_eq %lead, %sm : tensor<?xindex>, tensor<?xindex>
    %count = shape.num_elements %s : tensor<?xindex> -> index
    %small = arith.constant 8388608 : index
    %fits = arith.cmpi ule, %count, %small : index
    %budget = shape.cstr_require %fits, "activation exceeds the workspace"
    %all = shape.assuming_all %same, %budget
    %y = shape.assuming %all -> (tensor<*xf32>) {
      %act = math.tanh %x : tensor<?x?x256xf32>
      %gated = arith.mulf %act, %x : tensor<?x?x256xf32>
      %t = func.call @split_heads_shape_3(%s) : (tensor<?xindex>) -> tensor<?xindex>
      %v = tensor.reshape %gated(%t) : (tensor<?x?x256xf32>, tensor<?xindex>) -> tensor<*xf32>
      shape.assuming_yield %v : tensor<*xf32>
    }
    %size = shape.mul %count, %bytes : index, index -> index
    return %y, %size : tensor<*xf32>, index
  }
}
