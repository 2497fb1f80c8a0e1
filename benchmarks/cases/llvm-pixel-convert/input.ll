target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @rgba_to_gray(ptr addrspace(8) %src.rsrc, ptr addrspace(8) %dst.rsrc, ptr addrspace(4) %matrix, i32 %width, i32 %src.pitch, i32 %dst.pitch, float %gamma) #0 {
entry:
  %src = addrspacecast ptr addrspace(8) %src.rsrc to ptr addrspace(7)
  %dst = addrspacecast ptr addrspace(8) %dst.rsrc to ptr addrspace(7)
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %row = call i32 @llvm.amdgcn.workgroup.id.x()
  %src.row = mul nsw i32 %row, %src.pitch
  %dst.row = mul nsw i32 %row, %dst.pitch
  %any = icmp slt i32 %tid, %width
  br i1 %any, label %loop, label %exit

loop:
  %x = phi i32 [ %tid, %entry ], [ %x.next, %loop ]
  %src.col = shl nsw i32 %x, 2
  %src.off = add nsw i32 %src.row, %src.col
  %src.ptr = getelementptr inbounds i8, ptr addrspace(7) %src, i32 %src.off
  %word = load i32, ptr addrspace(7) %src.ptr, align 4
  %pixel = bitcast i32 %word to <4 x i8>
  %r.byte = extractelement <4 x i8> %pixel, i64 0
  %r = uitofp i8 %r.byte to float
  %g.byte = extractelement <4 x i8> %pixel, i64 1
  %g = uitofp i8 %g.byte to float
  %b.byte = extractelement <4 x i8> %pixel, i64 2
  %b = uitofp i8 %b.byte to float
  %m0.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 0
  %m0 = load <4 x float>, ptr addrspace(4) %m0.ptr, align 16
  %acc0.0 = extractelement <4 x float> %m0, i64 3
  %m0.r = extractelement <4 x float> %m0, i64 0
  %acc0.1 = call float @llvm.fmuladd.f32(float %r, float %m0.r, float %acc0.0)
  %m0.g = extractelement <4 x float> %m0, i64 1
  %acc0.2 = call float @llvm.fmuladd.f32(float %g, float %m0.g, float %acc0.1)
  %m0.b = extractelement <4 x float> %m0, i64 2
  %acc0.3 = call float @llvm.fmuladd.f32(float %b, float %m0.b, float %acc0.2)
  %sat0 = call float @llvm.amdgcn.fmed3.f32(float %acc0.3, float 0.0, float 255.0)
  %byte0 = fptoui float %sat0 to i8
  %dst.col = mul nsw i32 %x, 1
  %dst.off = add nsw i32 %dst.row, %dst.col
  %dst.ptr = getelementptr inbounds i8, ptr addrspace(7) %dst, i32 %dst.off
  store i8 %byte0, ptr addrspace(7) %dst.ptr, align 1
  %x.next = add nuw nsw i32 %x, 256
  %more = icmp slt i32 %x.next, %width
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

define amdgpu_kernel void @rgba_to_uv(ptr addrspace(8) %src.rsrc, ptr addrspace(8) %dst.rsrc, ptr addrspace(4) %matrix, i32 %width, i32 %src.pitch, i32 %dst.pitch, float %gamma) #0 {
entry:
  %src = addrspacecast ptr addrspace(8) %src.rsrc to ptr addrspace(7)
  %dst = addrspacecast ptr addrspace(8) %dst.rsrc to ptr addrspace(7)
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %row = call i32 @llvm.amdgcn.workgroup.id.x()
  %src.row = mul nsw i32 %row, %src.pitch
  %dst.row = mul nsw i32 %row, %dst.pitch
  %any = icmp slt i32 %tid, %width
  br i1 %any, label %loop, label %exit

loop:
  %x = phi i32 [ %tid, %entry ], [ %x.next, %loop ]
  %src.col = shl nsw i32 %x, 2
  %src.off = add nsw i32 %src.row, %src.col
  %src.ptr = getelementptr inbounds i8, ptr addrspace(7) %src, i32 %src.off
  %word = load i32, ptr addrspace(7) %src.ptr, align 4
  %pixel = bitcast i32 %word to <4 x i8>
  %r.byte = extractelement <4 x i8> %pixel, i64 0
  %r = uitofp i8 %r.byte to float
  %g.byte = extractelement <4 x i8> %pixel, i64 1
  %g = uitofp i8 %g.byte to float
  %b.byte = extractelement <4 x i8> %pixel, i64 2
  %b = uitofp i8 %b.byte to float
  %m0.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 0
  %m0 = load <4 x float>, ptr addrspace(4) %m0.ptr, align 16
  %acc0.0 = extractelement <4 x float> %m0, i64 3
  %m0.r = extractelement <4 x float> %m0, i64 0
  %acc0.1 = call float @llvm.fmuladd.f32(float %r, float %m0.r, float %acc0.0)
  %m0.g = extractelement <4 x float> %m0, i64 1
  %acc0.2 = call float @llvm.fmuladd.f32(float %g, float %m0.g, float %acc0.1)
  %m0.b = extractelement <4 x float> %m0, i64 2
  %acc0.3 = call float @llvm.fmuladd.f32(float %b, float %m0.b, float %acc0.2)
  %sat0 = call float @llvm.amdgcn.fmed3.f32(float %acc0.3, float 0.0, float 255.0)
  %byte0 = fptoui float %sat0 to i8
  %out0 = insertelement <2 x i8> poison, i8 %byte0, i64 0
  %m1.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 1
  %m1 = load <4 x float>, ptr addrspace(4) %m1.ptr, align 16
  %acc1.0 = extractelement <4 x float> %m1, i64 3
  %m1.r = extractelement <4 x float> %m1, i64 0
  %acc1.1 = call float @llvm.fmuladd.f32(float %r, float %m1.r, float %acc1.0)
  %m1.g = extractelement <4 x float> %m1, i64 1
  %acc1.2 = call float @llvm.fmuladd.f32(float %g, float %m1.g, float %acc1.1)
  %m1.b = extractelement <4 x float> %m1, i64 2
  %acc1.3 = call float @llvm.fmuladd.f32(float %b, float %m1.b, float %acc1.2)
  %sat1 = call float @llvm.amdgcn.fmed3.f32(float %acc1.3, float 0.0, float 255.0)
  %byte1 = fptoui float %sat1 to i8
  %out1 = insertelement <2 x i8> %out0, i8 %byte1, i64 1
  %dst.col = mul nsw i32 %x, 2
  %dst.off = add nsw i32 %dst.row, %dst.col
  %dst.ptr = getelementptr inbounds i8, ptr addrspace(7) %dst, i32 %dst.off
  %packed = bitcast <2 x i8> %out1 to i16
  store i16 %packed, ptr addrspace(7) %dst.ptr, align 2
  %x.next = add nuw nsw i32 %x, 256
  %more = icmp slt i32 %x.next, %width
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

define amdgpu_kernel void @rgba_to_yuv(ptr addrspace(8) %src.rsrc, ptr addrspace(8) %dst.rsrc, ptr addrspace(4) %matrix, i32 %width, i32 %src.pitch, i32 %dst.pitch, float %gamma) #0 {
entry:
  %src = addrspacecast ptr addrspace(8) %src.rsrc to ptr addrspace(7)
  %dst = addrspacecast ptr addrspace(8) %dst.rsrc to ptr addrspace(7)
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %row = call i32 @llvm.amdgcn.workgroup.id.x()
  %src.row = mul nsw i32 %row, %src.pitch
  %dst.row = mul nsw i32 %row, %dst.pitch
  %any = icmp slt i32 %tid, %width
  br i1 %any, label %loop, label %exit

loop:
  %x = phi i32 [ %tid, %entry ], [ %x.next, %loop ]
  %src.col = shl nsw i32 %x, 2
  %src.off = add nsw i32 %src.row, %src.col
  %src.ptr = getelementptr inbounds i8, ptr addrspace(7) %src, i32 %src.off
  %word = load i32, ptr addrspace(7) %src.ptr, align 4
  %pixel = bitcast i32 %word to <4 x i8>
  %r.byte = extractelement <4 x i8> %pixel, i64 0
  %r = uitofp i8 %r.byte to float
  %g.byte = extractelement <4 x i8> %pixel, i64 1
  %g = uitofp i8 %g.byte to float
  %b.byte = extractelement <4 x i8> %pixel, i64 2
  %b = uitofp i8 %b.byte to float
  %m0.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 0
  %m0 = load <4 x float>, ptr addrspace(4) %m0.ptr, align 16
  %acc0.0 = extractelement <4 x float> %m0, i64 3
  %m0.r = extractelement <4 x float> %m0, i64 0
  %acc0.1 = call float @llvm.fmuladd.f32(float %r, float %m0.r, float %acc0.0)
  %m0.g = extractelement <4 x float> %m0, i64 1
  %acc0.2 = call float @llvm.fmuladd.f32(float %g, float %m0.g, float %acc0.1)
  %m0.b = extractelement <4 x float> %m0, i64 2
  %acc0.3 = call float @llvm.fmuladd.f32(float %b, float %m0.b, float %acc0.2)
  %sat0 = call float @llvm.amdgcn.fmed3.f32(float %acc0.3, float 0.0, float 255.0)
  %byte0 = fptoui float %sat0 to i8
  %out0 = insertelement <3 x i8> poison, i8 %byte0, i64 0
  %m1.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 1
  %m1 = load <4 x float>, ptr addrspace(4) %m1.ptr, align 16
  %acc1.0 = extractelement <4 x float> %m1, i64 3
  %m1.r = extractelement <4 x float> %m1, i64 0
  %acc1.1 = call float @llvm.fmuladd.f32(float %r, float %m1.r, float %acc1.0)
  %m1.g = extractelement <4 x float> %m1, i64 1
  %acc1.2 = call float @llvm.fmuladd.f32(float %g, float %m1.g, float %acc1.1)
  %m1.b = extractelement <4 x float> %m1, i64 2
  %acc1.3 = call float @llvm.fmuladd.f32(float %b, float %m1.b, float %acc1.2)
  %sat1 = call float @llvm.amdgcn.fmed3.f32(float %acc1.3, float 0.0, float 255.0)
  %byte1 = fptoui float %sat1 to i8
  %out1 = insertelement <3 x i8> %out0, i8 %byte1, i64 1
  %m2.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 2
  %m2 = load <4 x float>, ptr addrspace(4) %m2.ptr, align 16
  %acc2.0 = extractelement <4 x float> %m2, i64 3
  %m2.r = extractelement <4 x float> %m2, i64 0
  %acc2.1 = call float @llvm.fmuladd.f32(float %r, float %m2.r, float %acc2.0)
  %m2.g = extractelement <4 x float> %m2, i64 1
  %acc2.2 = call float @llvm.fmuladd.f32(float %g, float %m2.g, float %acc2.1)
  %m2.b = extractelement <4 x float> %m2, i64 2
  %acc2.3 = call float @llvm.fmuladd.f32(float %b, float %m2.b, float %acc2.2)
  %sat2 = call float @llvm.amdgcn.fmed3.f32(float %acc2.3, float 0.0, float 255.0)
  %byte2 = fptoui float %sat2 to i8
  %out2 = insertelement <3 x i8> %out1, i8 %byte2, i64 2
  %dst.col = mul nsw i32 %x, 3
  %dst.off = add nsw i32 %dst.row, %dst.col
  %dst.ptr = getelementptr inbounds i8, ptr addrspace(7) %dst, i32 %dst.off
  store <3 x i8> %out2, ptr addrspace(7) %dst.ptr, align 1
  %x.next = add nuw nsw i32 %x, 256
  %more = icmp slt i32 %x.next, %width
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

define amdgpu_kernel void @rgba_grade(ptr addrspace(8) %src.rsrc, ptr addrspace(8) %dst.rsrc, ptr addrspace(4) %matrix, i32 %width, i32 %src.pitch, i32 %dst.pitch, float %gamma) #0 {
entry:
  %src = addrspacecast ptr addrspace(8) %src.rsrc to ptr addrspace(7)
  %dst = addrspacecast ptr addrspace(8) %dst.rsrc to ptr addrspace(7)
  %tid = call i32 @llvm.amdgcn.workitem.id.x()
  %row = call i32 @llvm.amdgcn.workgroup.id.x()
  %src.row = mul nsw i32 %row, %src.pitch
  %dst.row = mul nsw i32 %row, %dst.pitch
  %any = icmp slt i32 %tid, %width
  br i1 %any, label %loop, label %exit

loop:
  %x = phi i32 [ %tid, %entry ], [ %x.next, %loop ]
  %src.col = shl nsw i32 %x, 2
  %src.off = add nsw i32 %src.row, %src.col
  %src.ptr = getelementptr inbounds i8, ptr addrspace(7) %src, i32 %src.off
  %word = load i32, ptr addrspace(7) %src.ptr, align 4
  %pixel = bitcast i32 %word to <4 x i8>
  %r.byte = extractelement <4 x i8> %pixel, i64 0
  %r.raw = uitofp i8 %r.byte to float
  %r.log = call float @llvm.log2.f32(float %r.raw)
  %r.mul = fmul float %r.log, %gamma
  %r = call float @llvm.exp2.f32(float %r.mul)
  %g.byte = extractelement <4 x i8> %pixel, i64 1
  %g.raw = uitofp i8 %g.byte to float
  %g.log = call float @llvm.log2.f32(float %g.raw)
  %g.mul = fmul float %g.log, %gamma
  %g = call float @llvm.exp2.f32(float %g.mul)
  %b.byte = extractelement <4 x i8> %pixel, i64 2
  %b.raw = uitofp i8 %b.byte to float
  %b.log = call float @llvm.log2.f32(float %b.raw)
  %b.mul = fmul float %b.log, %gamma
  %b = call float @llvm.exp2.f32(float %b.mul)
  %m0.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 0
  %m0 = load <4 x float>, ptr addrspace(4) %m0.ptr, align 16
  %acc0.0 = extractelement <4 x float> %m0, i64 3
  %m0.r = extractelement <4 x float> %m0, i64 0
  %acc0.1 = call float @llvm.fmuladd.f32(float %r, float %m0.r, float %acc0.0)
  %m0.g = extractelement <4 x float> %m0, i64 1
  %acc0.2 = call float @llvm.fmuladd.f32(float %g, float %m0.g, float %acc0.1)
  %m0.b = extractelement <4 x float> %m0, i64 2
  %acc0.3 = call float @llvm.fmuladd.f32(float %b, float %m0.b, float %acc0.2)
  %sat0 = call float @llvm.amdgcn.fmed3.f32(float %acc0.3, float 0.0, float 255.0)
  %byte0 = fptoui float %sat0 to i8
  %out0 = insertelement <4 x i8> poison, i8 %byte0, i64 0
  %m1.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 1
  %m1 = load <4 x float>, ptr addrspace(4) %m1.ptr, align 16
  %acc1.0 = extractelement <4 x float> %m1, i64 3
  %m1.r = extractelement <4 x float> %m1, i64 0
  %acc1.1 = call float @llvm.fmuladd.f32(float %r, float %m1.r, float %acc1.0)
  %m1.g = extractelement <4 x float> %m1, i64 1
  %acc1.2 = call float @llvm.fmuladd.f32(float %g, float %m1.g, float %acc1.1)
  %m1.b = extractelement <4 x float> %m1, i64 2
  %acc1.3 = call float @llvm.fmuladd.f32(float %b, float %m1.b, float %acc1.2)
  %sat1 = call float @llvm.amdgcn.fmed3.f32(float %acc1.3, float 0.0, float 255.0)
  %byte1 = fptoui float %sat1 to i8
  %out1 = insertelement <4 x i8> %out0, i8 %byte1, i64 1
  %m2.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 2
  %m2 = load <4 x float>, ptr addrspace(4) %m2.ptr, align 16
  %acc2.0 = extractelement <4 x float> %m2, i64 3
  %m2.r = extractelement <4 x float> %m2, i64 0
  %acc2.1 = call float @llvm.fmuladd.f32(float %r, float %m2.r, float %acc2.0)
  %m2.g = extractelement <4 x float> %m2, i64 1
  %acc2.2 = call float @llvm.fmuladd.f32(float %g, float %m2.g, float %acc2.1)
  %m2.b = extractelement <4 x float> %m2, i64 2
  %acc2.3 = call float @llvm.fmuladd.f32(float %b, float %m2.b, float %acc2.2)
  %sat2 = call float @llvm.amdgcn.fmed3.f32(float %acc2.3, float 0.0, float 255.0)
  %byte2 = fptoui float %sat2 to i8
  %out2 = insertelement <4 x i8> %out1, i8 %byte2, i64 2
  %m3.ptr = getelementptr inbounds <4 x float>, ptr addrspace(4) %matrix, i64 3
  %m3 = load <4 x float>, ptr addrspace(4) %m3.ptr, align 16
  %acc3.0 = extractelement <4 x float> %m3, i64 3
  %m3.r = extractelement <4 x float> %m3, i64 0
  %acc3.1 = call float @llvm.fmuladd.f32(float %r, float %m3.r, float %acc3.0)
  %m3.g = extractelement <4 x float> %m3, i64 1
  %acc3.2 = call float @llvm.fmuladd.f32(float %g, float %m3.g, float %acc3.1)
  %m3.b = extractelement <4 x float> %m3, i64 2
  %acc3.3 = call float @llvm.fmuladd.f32(float %b, float %m3.b, float %acc3.2)
  %sat3 = call float @llvm.amdgcn.fmed3.f32(float %acc3.3, float 0.0, float 255.0)
  %byte3 = fptoui float %sat3 to i8
  %out3 = insertelement <4 x i8> %out2, i8 %byte3, i64 3
  %dst.col = mul nsw i32 %x, 4
  %dst.off = add nsw i32 %dst.row, %dst.col
  %dst.ptr = getelementptr inbounds i8, ptr addrspace(7) %dst, i32 %dst.off
  %packed = bitcast <4 x i8> %out3 to i32
  store i32 %packed, ptr addrspace(7) %dst.ptr, align 4
  %x.next = add nuw nsw i32 %x, 256
  %more = icmp slt i32 %x.next, %width
  br i1 %more, label %loop, label %exit

exit:
  ret void
}

declare i32 @llvm.amdgcn.workitem.id.x()
declare i32 @llvm.amdgcn.workgroup.id.x()
declare float @llvm.fmuladd.f32(float, float, float)
declare float @llvm.amdgcn.fmed3.f32(float, float, float)
declare float @llvm.log2.f32(float)
declare float @llvm.exp2.f32(float)

attributes #0 = { nounwind "amdgpu-flat-work-group-size"="256,256" "uniform-work-group-size"="true" }
