spirv.module @lighting Logical GLSL450 requires #spirv.vce<v1.0, [Shader], []> {
  spirv.GlobalVariable @exposure : !spirv.ptr<f32, Private>
  spirv.GlobalVariable @light : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>
  spirv.func @ambient(%normal: vector<4xf32>, %level: f32, %steps: i32) -> f32 "None" {
    %c0 = spirv.Constant 0 : i32
    %c1 = spirv.Constant 1 : i32
    %knee = spirv.Constant 0.125 : f32
    %sum = spirv.Variable : !spirv.ptr<f32, Function>
    %light = spirv.mlir.addressof @light : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>
    %field = spirv.Constant 0 : i32
    %dir_at = spirv.AccessChain %light[%field] : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>, i32 -> !spirv.ptr<vector<4xf32>, Private>
    %dir = spirv.Load "Private" %dir_at : vector<4xf32>
    %prod = spirv.FMul %dir, %normal : vector<4xf32>
    %px = spirv.CompositeExtract %prod[0 : i32] : vector<4xf32>
    %pw = spirv.CompositeExtract %prod[3 : i32] : vector<4xf32>
    %facing = spirv.FAdd %px, %pw : f32
    spirv.Store "Function" %sum, %level : f32
    spirv.mlir.loop {
      spirv.Branch ^header(%c0 : i32)
    ^header(%i: i32):
      %more = spirv.SLessThan %i, %steps : i32
      spirv.BranchConditional %more, ^body, ^merge
    ^body:
      %fi = spirv.ConvertSToF %i : i32 to f32
      %phase = spirv.FMul %fi, %facing : f32
      %term = spirv.GL.Sqrt %phase : f32
      %old = spirv.Load "Function" %sum : f32
      %new = spirv.FAdd %old, %term : f32
      spirv.Store "Function" %sum, %new : f32
      spirv.Branch ^continue
    ^continue:
      %next = spirv.IAdd %i, %c1 : i32
      spirv.Branch ^header(%next : i32)
    ^merge:
      spirv.mlir.merge
    }
    %raw = spirv.Load "Function" %sum : f32
    %bright = spirv.FOrdGreaterThan %raw, %knee : f32
    spirv.mlir.selection {
      spirv.BranchConditional %bright, ^then, ^merge
    ^then:
      %over = spirv.FSub %raw, %knee : f32
      %soft = spirv.GL.Sqrt %over : f32
      %lit = spirv.FMul %soft, %facing : f32
      spirv.Store "Function" %sum, %lit : f32
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }
    %shaped = spirv.Load "Function" %sum : f32
    %exposure_at = spirv.mlir.addressof @exposure : !spirv.ptr<f32, Private>
    %exposure = spirv.Load "Private" %exposure_at : f32
    %result = spirv.FMul %shaped, %exposure : f32
    spirv.ReturnValue %result : f32
  }
  spirv.func @diffuse(%normal: vector<4xf32>, %level: f32, %steps: i32) -> f32 "None" {
    %c0 = spirv.Constant 0 : i32
    %c1 = spirv.Constant 1 : i32
    %knee = spirv.Constant 0.25 : f32
    %sum = spirv.Variable : !spirv.ptr<f32, Function>
    %light = spirv.mlir.addressof @light : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>
    %field = spirv.Constant 1 : i32
    %dir_at = spirv.AccessChain %light[%field] : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>, i32 -> !spirv.ptr<vector<4xf32>, Private>
    %dir = spirv.Load "Private" %dir_at : vector<4xf32>
    %prod = spirv.FMul %dir, %normal : vector<4xf32>
    %px = spirv.CompositeExtract %prod[1 : i32] : vector<4xf32>
    %pw = spirv.CompositeExtract %prod[3 : i32] : vector<4xf32>
    %facing = spirv.FAdd %px, %pw : f32
    spirv.Store "Function" %sum, %level : f32
    %raw = spirv.Load "Function" %sum : f32
    %bright = spirv.FOrdGreaterThan %raw, %knee : f32
    spirv.mlir.selection {
      spirv.BranchConditional %bright, ^then, ^merge
    ^then:
      %over = spirv.FSub %raw, %knee : f32
      %soft = spirv.GL.FAbs %over : f32
      %lit = spirv.FMul %soft, %facing : f32
      spirv.Store "Function" %sum, %lit : f32
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }
    %shaped = spirv.Load "Function" %sum : f32
    %exposure_at = spirv.mlir.addressof @exposure : !spirv.ptr<f32, Private>
    %exposure = spirv.Load "Private" %exposure_at : f32
    %result = spirv.FMul %shaped, %exposure : f32
    spirv.ReturnValue %result : f32
  }
  spirv.func @specular(%normal: vector<4xf32>, %level: f32, %steps: i32) -> f32 "None" {
    %c0 = spirv.Constant 0 : i32
    %c1 = spirv.Constant 1 : i32
    %knee = spirv.Constant 0.375 : f32
    %sum = spirv.Variable : !spirv.ptr<f32, Function>
    %light = spirv.mlir.addressof @light : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>
    %field = spirv.Constant 0 : i32
    %dir_at = spirv.AccessChain %light[%field] : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>, i32 -> !spirv.ptr<vector<4xf32>, Private>
    %dir = spirv.Load "Private" %dir_at : vector<4xf32>
    %prod = spirv.FMul %dir, %normal : vector<4xf32>
    %px = spirv.CompositeExtract %prod[2 : i32] : vector<4xf32>
    %pw = spirv.CompositeExtract %prod[3 : i32] : vector<4xf32>
    %facing = spirv.FAdd %px, %pw : f32
    spirv.Store "Function" %sum, %level : f32
    spirv.mlir.loop {
      spirv.Branch ^header(%c0 : i32)
    ^header(%i: i32):
      %more = spirv.SLessThan %i, %steps : i32
      spirv.BranchConditional %more, ^body, ^merge
    ^body:
      %fi = spirv.ConvertSToF %i : i32 to f32
      %phase = spirv.FMul %fi, %facing : f32
      %term = spirv.GL.Exp %phase : f32
      %old = spirv.Load "Function" %sum : f32
      %new = spirv.FAdd %old, %term : f32
      spirv.Store "Function" %sum, %new : f32
      spirv.Branch ^continue
    ^continue:
      %next = spirv.IAdd %i, %c1 : i32
      spirv.Branch ^header(%next : i32)
    ^merge:
      spirv.mlir.merge
    }
    %raw = spirv.Load "Function" %sum : f32
    %bright = spirv.FOrdGreaterThan %raw, %knee : f32
    spirv.mlir.selection {
      spirv.BranchConditional %bright, ^then, ^merge
    ^then:
      %over = spirv.FSub %raw, %knee : f32
      %soft = spirv.GL.Exp %over : f32
      %lit = spirv.FMul %soft, %facing : f32
      spirv.Store "Function" %sum, %lit : f32
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }
    %shaped = spirv.Load "Function" %sum : f32
    %exposure_at = spirv.mlir.addressof @exposure : !spirv.ptr<f32, Private>
    %exposure = spirv.Load "Private" %exposure_at : f32
    %result = spirv.FMul %shaped, %exposure : f32
    spirv.ReturnValue %result : f32
  }
  spirv.func @rim(%normal: vector<4xf32>, %level: f32, %steps: i32) -> f32 "None" {
    %c0 = spirv.Constant 0 : i32
    %c1 = spirv.Constant 1 : i32
    %knee = spirv.Constant 0.5 : f32
    %sum = spirv.Variable : !spirv.ptr<f32, Function>
    %light = spirv.mlir.addressof @light : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>
    %field = spirv.Constant 1 : i32
    %dir_at = spirv.AccessChain %light[%field] : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>, i32 -> !spirv.ptr<vector<4xf32>, Private>
    %dir = spirv.Load "Private" %dir_at : vector<4xf32>
    %prod = spirv.FMul %dir, %normal : vector<4xf32>
    %px = spirv.CompositeExtract %prod[0 : i32] : vector<4xf32>
    %pw = spirv.CompositeExtract %prod[3 : i32] : vector<4xf32>
    %facing = spirv.FAdd %px, %pw : f32
    spirv.Store "Function" %sum, %level : f32
    spirv.mlir.loop {
      spirv.Branch ^header(%c0 : i32)
    ^header(%i: i32):
      %more = spirv.SLessThan %i, %steps : i32
      spirv.BranchConditional %more, ^body, ^merge
    ^body:
      %fi = spirv.ConvertSToF %i : i32 to f32
      %phase = spirv.FMul %fi, %facing : f32
      %term = spirv.GL.Cos %phase : f32
      %old = spirv.Load "Function" %sum : f32
      %new = spirv.FAdd %old, %term : f32
      spirv.Store "Function" %sum, %new : f32
      spirv.Branch ^continue
    ^continue:
      %next = spirv.IAdd %i, %c1 : i32
      spirv.Branch ^header(%next : i32)
    ^merge:
      spirv.mlir.merge
    }
    %raw = spirv.Load "Function" %sum : f32
    %bright = spirv.FOrdGreaterThan %raw, %knee : f32
    %shaped = spirv.mlir.selection -> f32 {
      spirv.BranchConditional %bright, ^then, ^else
    ^then:
      %over = spirv.FSub %raw, %knee : f32
      %soft = spirv.GL.Cos %over : f32
      %lit = spirv.FMul %soft, %facing : f32
      spirv.Branch ^merge(%lit : f32)
    ^else:
      %dim = spirv.FMul %raw, %knee : f32
      spirv.Branch ^merge(%dim : f32)
    ^merge(%chosen: f32):
      spirv.mlir.merge %chosen : f32
    }
    %exposure_at = spirv.mlir.addressof @exposure : !spirv.ptr<f32, Private>
    %exposure = spirv.Load "Private" %exposure_at : f32
    %result = spirv.FMul %shaped, %exposure : f32
    spirv.ReturnValue %result : f32
  }
  spirv.func @fog(%normal: vector<4xf32>, %level: f32, %steps: i32) -> f32 "None" {
    %c0 = spirv.Constant 0 : i32
    %c1 = spirv.Constant 1 : i32
    %knee = spirv.Constant 0.625 : f32
    %sum = spirv.Variable : !spirv.ptr<f32, Function>
    %light = spirv.mlir.addressof @light : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>
    %field = spirv.Constant 0 : i32
    %dir_at = spirv.AccessChain %light[%field] : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>, i32 -> !spirv.ptr<vector<4xf32>, Private>
    %dir = spirv.Load "Private" %dir_at : vector<4xf32>
    %prod = spirv.FMul %dir, %normal : vector<4xf32>
    %px = spirv.CompositeExtract %prod[1 : i32] : vector<4xf32>
    %pw = spirv.CompositeExtract %prod[3 : i32] : vector<4xf32>
    %facing = spirv.FAdd %px, %pw : f32
    spirv.Store "Function" %sum, %level : f32
    %raw = spirv.Load "Function" %sum : f32
    %bright = spirv.FOrdGreaterThan %raw, %knee : f32
    spirv.mlir.selection {
      spirv.BranchConditional %bright, ^then, ^merge
    ^then:
      %over = spirv.FSub %raw, %knee : f32
      %soft = spirv.GL.Log %over : f32
      %lit = spirv.FMul %soft, %facing : f32
      spirv.Store "Function" %sum, %lit : f32
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }
    %shaped = spirv.Load "Function" %sum : f32
    %exposure_at = spirv.mlir.addressof @exposure : !spirv.ptr<f32, Private>
    %exposure = spirv.Load "Private" %exposure_at : f32
    %result = spirv.FMul %shaped, %exposure : f32
    spirv.ReturnValue %result : f32
  }
  spirv.func @bloom(%normal: vector<4xf32>, %level: f32, %steps: i32) -> f32 "None" {
    %c0 = spirv.Constant 0 : i32
    %c1 = spirv.Constant 1 : i32
    %knee = spirv.Constant 0.75 : f32
    %sum = spirv.Variable : !spirv.ptr<f32, Function>
    %light = spirv.mlir.addressof @light : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>
    %field = spirv.Constant 1 : i32
    %dir_at = spirv.AccessChain %light[%field] : !spirv.ptr<!spirv.struct<(vector<4xf32>, vector<4xf32>, f32)>, Private>, i32 -> !spirv.ptr<vector<4xf32>, Private>
    %dir = spirv.Load "Private" %dir_at : vector<4xf32>
    %prod = spirv.FMul %dir, %normal : vector<4xf32>
    %px = spirv.CompositeExtract %prod[2 : i32] : vector<4xf32>
    %pw = spirv.CompositeExtract %prod[3 : i32] : vector<4xf32>
    %facing = spirv.FAdd %px, %pw : f32
    spirv.Store "Function" %sum, %level : f32
    spirv.mlir.loop {
      spirv.Branch ^header(%c0 : i32)
    ^header(%i: i32):
      %more = spirv.SLessThan %i, %steps : i32
      spirv.BranchConditional %more, ^body, ^merge
    ^body:
      %fi = spirv.ConvertSToF %i : i32 to f32
      %phase = spirv.FMul %fi, %facing : f32
      %term = spirv.GL.Sin %phase : f32
      %old = spirv.Load "Function" %sum : f32
      %new = spirv.FAdd %old, %term : f32
      spirv.Store "Function" %sum, %new : f32
      spirv.Branch ^continue
    ^continue:
      %next = spirv.IAdd %i, %c1 : i32
      spirv.Branch ^header(%next : i32)
    ^merge:
      spirv.mlir.merge
    }
    %raw = spirv.Load "Function" %sum : f32
    %bright = spirv.FOrdGreaterThan %raw, %knee : f32
    spirv.mlir.selection {
      spirv.BranchConditional %bright, ^then, ^merge
    ^then:
      %over = spirv.FSub %raw, %knee : f32
      %soft = spirv.GL.Sin %over : f32
      %lit = spirv.FMul %soft, %facing : f32
      spirv.Store "Function" %sum, %lit : f32
      spirv.Branch ^merge
    ^merge:
      spirv.mlir.merge
    }
    %shaped = spirv.Load "Function" %sum : f32
    %exposure_at = spirv.mlir.addressof @exposure : !spirv.ptr<f32, Private>
    %exposure = spirv.Load "Private" %exposure_at : f32
    %result = spirv.FMul %shaped, %exposure : f32
    spirv.ReturnValue %result : f32
  }
  spirv.func @shade(%normal: vector<4xf32>, %l0: f32) -> vector<4xf32> "None" {
    %steps = spirv.Constant 6 : i32
    %l1 = spirv.FunctionCall @ambient(%normal, %l0, %steps) : (vector<4xf32>, f32, i32) -> f32
    %l2 = spirv.FunctionCall @diffuse(%normal, %l1, %steps) : (vector<4xf32>, f32, i32) -> f32
    %l3 = spirv.FunctionCall @specular(%normal, %l2, %steps) : (vector<4xf32>, f32, i32) -> f32
    %l4 = spirv.FunctionCall @rim(%normal, %l3, %steps) : (vector<4xf32>, f32, i32) -> f32
    %l5 = spirv.FunctionCall @fog(%normal, %l4, %steps) : (vector<4xf32>, f32, i32) -> f32
    %l6 = spirv.FunctionCall @bloom(%normal, %l5, %steps) : (vector<4xf32>, f32, i32) -> f32
    %colour = spirv.CompositeInsert %l6, %normal[3 : i32] : f32 into vector<4xf32>
    spirv.ReturnValue %colour : vector<4xf32>
  }
}
