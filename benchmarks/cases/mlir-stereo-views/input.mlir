module attributes {transform.with_named_sequence} {
  func.func @luma_view(%img: tensor<48x64xf32>, %bias: tensor<64xf32>, %mix: tensor<64x64xf32>, %other: tensor<48x64xf32>) -> (tensor<48x64xf32>, tensor<48xf32>) {
    %zero = arith.constant 0.0 : f32
    %k = arith.constant 0.25 : f32
    %e_centred = tensor.empty() : tensor<48x64xf32>
    %centred = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%img, %bias : tensor<48x64xf32>, tensor<64xf32>) outs(%e_centred : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.subf %in0, %in1 : f32
      %1 = arith.mulf %0, %k : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    %pad = tensor.pad %centred low[1, 1] high[1, 1] {
    ^bb0(%py: index, %px: index):
      tensor.yield %zero : f32
    } : tensor<48x64xf32> to tensor<50x66xf32>
    %shift = tensor.extract_slice %pad[0, 2] [48, 64] [1, 1] : tensor<50x66xf32> to tensor<48x64xf32>
    %e_smooth = tensor.empty() : tensor<48x64xf32>
    %smooth = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%shift, %centred : tensor<48x64xf32>, tensor<48x64xf32>) outs(%e_smooth : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.addf %in0, %in1 : f32
      %1 = math.tanh %0 : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    %acc0 = tensor.empty() : tensor<48x64xf32>
    %acc = linalg.fill ins(%zero : f32) outs(%acc0 : tensor<48x64xf32>) -> tensor<48x64xf32>
    %mixed = linalg.matmul ins(%smooth, %mix : tensor<48x64xf32>, tensor<64x64xf32>) outs(%acc : tensor<48x64xf32>) -> tensor<48x64xf32>
    %e_blend = tensor.empty() : tensor<48x64xf32>
    %blend = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%mixed, %other : tensor<48x64xf32>, tensor<48x64xf32>) outs(%e_blend : tensor<48x64xf32>) attrs = {stage = "blend"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.subf %in1, %in0 : f32
      %1 = arith.mulf %0, %k : f32
      %2 = arith.addf %in0, %1 : f32
      %3 = arith.maximumf %2, %zero : f32
      linalg.yield %3 : f32
    } -> tensor<48x64xf32>
    %sum0 = tensor.empty() : tensor<48xf32>
    %sum1 = linalg.fill ins(%zero : f32) outs(%sum0 : tensor<48xf32>) -> tensor<48xf32>
    %sum = linalg.reduce ins(%blend : tensor<48x64xf32>) outs(%sum1 : tensor<48xf32>) dimensions = [1]
      (%a: f32, %b: f32) {
        %0 = arith.addf %a, %b : f32
        linalg.yield %0 : f32
      }
    %e_scaled = tensor.empty() : tensor<48x64xf32>
    %scaled = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%blend, %sum : tensor<48x64xf32>, tensor<48xf32>) outs(%e_scaled : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.addf %in1, %k : f32
      %1 = arith.divf %in0, %0 : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    return %scaled, %sum : tensor<48x64xf32>, tensor<48xf32>
  }
  func.func @chroma_view(%img: tensor<48x64xf32>, %bias: tensor<64xf32>, %mix: tensor<64x64xf32>, %other: tensor<48x64xf32>) -> (tensor<48x64xf32>, tensor<48xf32>) {
    %zero = arith.constant 0.0 : f32
    %k = arith.constant 0.375 : f32
    %e_centred = tensor.empty() : tensor<48x64xf32>
    %centred = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%img, %bias : tensor<48x64xf32>, tensor<64xf32>) outs(%e_centred : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.subf %in0, %in1 : f32
      %1 = arith.mulf %0, %k : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    %pad = tensor.pad %centred low[1, 1] high[1, 1] {
    ^bb0(%py: index, %px: index):
      tensor.yield %zero : f32
    } : tensor<48x64xf32> to tensor<50x66xf32>
    %shift = tensor.extract_slice %pad[1, 0] [48, 64] [1, 1] : tensor<50x66xf32> to tensor<48x64xf32>
    %e_smooth = tensor.empty() : tensor<48x64xf32>
    %smooth = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%shift, %centred : tensor<48x64xf32>, tensor<48x64xf32>) outs(%e_smooth : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.addf %in0, %in1 : f32
      %1 = math.absf %0 : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    %acc0 = tensor.empty() : tensor<48x64xf32>
    %acc = linalg.fill ins(%zero : f32) outs(%acc0 : tensor<48x64xf32>) -> tensor<48x64xf32>
    %mixed = linalg.matmul ins(%smooth, %mix : tensor<48x64xf32>, tensor<64x64xf32>) outs(%acc : tensor<48x64xf32>) -> tensor<48x64xf32>
    %e_blend = tensor.empty() : tensor<48x64xf32>
    %blend = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%mixed, %other : tensor<48x64xf32>, tensor<48x64xf32>) outs(%e_blend : tensor<48x64xf32>) attrs = {stage = "blend"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.subf %in1, %in0 : f32
      %1 = arith.mulf %0, %k : f32
      %2 = arith.addf %in0, %1 : f32
      %3 = arith.maximumf %2, %zero : f32
      linalg.yield %3 : f32
    } -> tensor<48x64xf32>
    %sum0 = tensor.empty() : tensor<48xf32>
    %sum1 = linalg.fill ins(%zero : f32) outs(%sum0 : tensor<48xf32>) -> tensor<48xf32>
    %sum = linalg.reduce ins(%blend : tensor<48x64xf32>) outs(%sum1 : tensor<48xf32>) dimensions = [1]
      (%a: f32, %b: f32) {
        %0 = arith.addf %a, %b : f32
        linalg.yield %0 : f32
      }
    %e_scaled = tensor.empty() : tensor<48x64xf32>
    %scaled = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%blend, %sum : tensor<48x64xf32>, tensor<48xf32>) outs(%e_scaled : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.addf %in1, %k : f32
      %1 = arith.divf %in0, %0 : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    return %scaled, %sum : tensor<48x64xf32>, tensor<48xf32>
  }
  func.func @depth_view(%img: tensor<48x64xf32>, %bias: tensor<64xf32>, %mix: tensor<64x64xf32>, %other: tensor<48x64xf32>) -> (tensor<48x64xf32>, tensor<48xf32>) {
    %zero = arith.constant 0.0 : f32
    %k = arith.constant 0.5 : f32
    %e_centred = tensor.empty() : tensor<48x64xf32>
    %centred = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%img, %bias : tensor<48x64xf32>, tensor<64xf32>) outs(%e_centred : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.subf %in0, %in1 : f32
      %1 = arith.mulf %0, %k : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    %pad = tensor.pad %centred low[1, 1] high[1, 1] {
    ^bb0(%py: index, %px: index):
      tensor.yield %zero : f32
    } : tensor<48x64xf32> to tensor<50x66xf32>
    %shift = tensor.extract_slice %pad[2, 1] [48, 64] [1, 1] : tensor<50x66xf32> to tensor<48x64xf32>
    %e_smooth = tensor.empty() : tensor<48x64xf32>
    %smooth = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%shift, %centred : tensor<48x64xf32>, tensor<48x64xf32>) outs(%e_smooth : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.addf %in0, %in1 : f32
      %1 = math.exp %0 : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    %acc0 = tensor.empty() : tensor<48x64xf32>
    %acc = linalg.fill ins(%zero : f32) outs(%acc0 : tensor<48x64xf32>) -> tensor<48x64xf32>
    %mixed = linalg.matmul ins(%smooth, %mix : tensor<48x64xf32>, tensor<64x64xf32>) outs(%acc : tensor<48x64xf32>) -> tensor<48x64xf32>
    %e_blend = tensor.empty() : tensor<48x64xf32>
    %blend = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, 63 - x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%mixed, %other : tensor<48x64xf32>, tensor<48x64xf32>) outs(%e_blend : tensor<48x64xf32>) attrs = {stage = "blend"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.subf %in1, %in0 : f32
      %1 = arith.mulf %0, %k : f32
      %2 = arith.addf %in0, %1 : f32
      %3 = arith.maximumf %2, %zero : f32
      linalg.yield %3 : f32
    } -> tensor<48x64xf32>
    %sum0 = tensor.empty() : tensor<48xf32>
    %sum1 = linalg.fill ins(%zero : f32) outs(%sum0 : tensor<48xf32>) -> tensor<48xf32>
    %sum = linalg.reduce ins(%blend : tensor<48x64xf32>) outs(%sum1 : tensor<48xf32>) dimensions = [1]
      (%a: f32, %b: f32) {
        %0 = arith.addf %a, %b : f32
        linalg.yield %0 : f32
      }
    %e_scaled = tensor.empty() : tensor<48x64xf32>
    %scaled = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%blend, %sum : tensor<48x64xf32>, tensor<48xf32>) outs(%e_scaled : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.addf %in1, %k : f32
      %1 = arith.divf %in0, %0 : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    return %scaled, %sum : tensor<48x64xf32>, tensor<48xf32>
  }
  func.func @edge_view(%img: tensor<48x64xf32>, %bias: tensor<64xf32>, %mix: tensor<64x64xf32>, %other: tensor<48x64xf32>) -> (tensor<48x64xf32>, tensor<48xf32>) {
    %zero = arith.constant 0.0 : f32
    %k = arith.constant 0.625 : f32
    %e_centred = tensor.empty() : tensor<48x64xf32>
    %centred = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%img, %bias : tensor<48x64xf32>, tensor<64xf32>) outs(%e_centred : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.subf %in0, %in1 : f32
      %1 = arith.mulf %0, %k : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    %pad = tensor.pad %centred low[1, 1] high[1, 1] {
    ^bb0(%py: index, %px: index):
      tensor.yield %zero : f32
    } : tensor<48x64xf32> to tensor<50x66xf32>
    %shift = tensor.extract_slice %pad[0, 2] [48, 64] [1, 1] : tensor<50x66xf32> to tensor<48x64xf32>
    %e_smooth = tensor.empty() : tensor<48x64xf32>
    %smooth = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%shift, %centred : tensor<48x64xf32>, tensor<48x64xf32>) outs(%e_smooth : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.addf %in0, %in1 : f32
      %1 = math.erf %0 : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    %acc0 = tensor.empty() : tensor<48x64xf32>
    %acc = linalg.fill ins(%zero : f32) outs(%acc0 : tensor<48x64xf32>) -> tensor<48x64xf32>
    %mixed = linalg.matmul ins(%smooth, %mix : tensor<48x64xf32>, tensor<64x64xf32>) outs(%acc : tensor<48x64xf32>) -> tensor<48x64xf32>
    %e_blend = tensor.empty() : tensor<48x64xf32>
    %blend = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%mixed, %other : tensor<48x64xf32>, tensor<48x64xf32>) outs(%e_blend : tensor<48x64xf32>) attrs = {stage = "blend"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.subf %in1, %in0 : f32
      %1 = arith.mulf %0, %k : f32
      %2 = arith.addf %in0, %1 : f32
      %3 = arith.maximumf %2, %zero : f32
      linalg.yield %3 : f32
    } -> tensor<48x64xf32>
    %sum0 = tensor.empty() : tensor<48xf32>
    %sum1 = linalg.fill ins(%zero : f32) outs(%sum0 : tensor<48xf32>) -> tensor<48xf32>
    %sum = linalg.reduce ins(%blend : tensor<48x64xf32>) outs(%sum1 : tensor<48xf32>) dimensions = [1]
      (%a: f32, %b: f32) {
        %0 = arith.addf %a, %b : f32
        linalg.yield %0 : f32
      }
    %e_scaled = tensor.empty() : tensor<48x64xf32>
    %scaled = linalg.generic {indexing_maps = [affine_map<(y, x) -> (y, x)>, affine_map<(y, x) -> (y)>, affine_map<(y, x) -> (y, x)>], iterator_types = ["parallel", "parallel"]} ins(%blend, %sum : tensor<48x64xf32>, tensor<48xf32>) outs(%e_scaled : tensor<48x64xf32>) attrs = {stage = "pixel"} {
    ^bb0(%in0: f32, %in1: f32, %out: f32):
      %0 = arith.addf %in1, %k : f32
      %1 = arith.divf %in0, %0 : f32
      linalg.yield %1 : f32
    } -> tensor<48x64xf32>
    return %scaled, %sum : tensor<48x64xf32>, tensor<48xf32>
  }
  transform.named_sequence @tidy(%root: !transform.any_op {transform.readonly}) {
    %funcs = transform.structured.match ops{["func.func"]} in %root : (!transform.any_op) -> !transform.any_op
    transform.apply_cse to %funcs : !transform.any_op
    transform.yield
  }
  transform.named_sequence @schedule_products(%root: !transform.any_op {transform.readonly}) {
    %mm = transform.structured.match ops{["linalg.matmul"]} in %root : (!transform.any_op) -> !transform.any_op
    %outer, %grid = transform.structured.tile_using_forall %mm tile_sizes [16, 32] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %inner, %k = transform.structured.tile_using_for %outer tile_sizes [0, 0, 8] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.structured.vectorize %inner : !transform.any_op
    transform.yield
  }
  transform.named_sequence @schedule_pixels(%root: !transform.any_op {transform.readonly}) {
    %px = transform.structured.match ops{["linalg.generic"]} attributes {stage = "pixel"} in %root : (!transform.any_op) -> !transform.any_op
    %rows, %loop = transform.structured.tile_using_for %px tile_sizes [4, 0] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.structured.vectorize %rows : !transform.any_op
    %bl = transform.structured.match ops{["linalg.generic"]} attributes {stage = "blend"} in %root : (!transform.any_op) -> !transform.any_op
    %strips, %ly = transform.structured.tile_using_for %bl tile_sizes [8, 0] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    %tiles, %lx = transform.structured.tile_using_for %strips tile_sizes [0, 16] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
  transform.named_sequence @__transform_main(%root: !transform.any_op {transform.readonly}) {
    transform.include @tidy failures(propagate) (%root) : (!transform.any_op) -> ()
    transform.include @schedule_products failures(propagate) (%root) : (!transform.any_op) -> ()
    transform.include @schedule_pixels failures(propagate) (%root) : (!transform.any_op) -> ()
    %sums = transform.structured.match ops{["linalg.reduce"]} in %root : (!transform.any_op) -> !transform.any_op
    %part, %l = transform.structured.tile_using_for %sums tile_sizes [8, 0] : (!transform.any_op) -> (!transform.any_op, !transform.any_op)
    transform.yield
  }
}
