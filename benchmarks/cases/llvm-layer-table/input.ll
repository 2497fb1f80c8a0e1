target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

%struct.Shape = type { i32, i32, [2 x float] }
%struct.Layer = type { %struct.Shape, ptr, ptr, ptr, ptr }

@embed_weights = internal addrspace(1) global [8 x float] [float -1.0, float -0.625, float -0.25, float 0.125, float 0.5, float 0.875, float -0.875, float -0.5], align 16
@gate_weights = internal addrspace(1) global [8 x float] [float -0.375, float 0.0, float 0.375, float 0.75, float -1.0, float -0.625, float -0.25, float 0.125], align 16
@update_weights = internal addrspace(1) global [8 x float] [float 0.25, float 0.625, float 1.0, float -0.75, float -0.375, float 0.0, float 0.375, float 0.75], align 16
@mix_weights = internal addrspace(1) global [8 x float] [float 0.875, float -0.875, float -0.5, float -0.125, float 0.25, float 0.625, float 1.0, float -0.75], align 16
@project_weights = internal addrspace(1) global [8 x float] [float -0.625, float -0.25, float 0.125, float 0.5, float 0.875, float -0.875, float -0.5, float -0.125], align 16
@readout_weights = internal addrspace(1) global [8 x float] [float 0.0, float 0.375, float 0.75, float -1.0, float -0.625, float -0.25, float 0.125, float 0.5], align 16
@embed = addrspace(1) global %struct.Layer { %struct.Shape { i32 0, i32 8, [2 x float] [float 1.0, float 0.0] }, ptr addrspacecast (ptr addrspace(1) @embed_weights to ptr), ptr @embed_activation, ptr null, ptr null }, align 8
@gate = addrspace(1) global %struct.Layer { %struct.Shape { i32 1, i32 8, [2 x float] [float 1.25, float 0.125] }, ptr addrspacecast (ptr addrspace(1) @gate_weights to ptr), ptr @gate_activation, ptr addrspacecast (ptr addrspace(1) @embed to ptr), ptr addrspacecast (ptr addrspace(1) @mix to ptr) }, align 8
@update = addrspace(1) global %struct.Layer { %struct.Shape { i32 2, i32 8, [2 x float] [float 1.5, float 0.25] }, ptr addrspacecast (ptr addrspace(1) @update_weights to ptr), ptr @update_activation, ptr addrspacecast (ptr addrspace(1) @gate to ptr), ptr null }, align 8
@mix = addrspace(1) global %struct.Layer { %struct.Shape { i32 3, i32 8, [2 x float] [float 1.75, float 0.375] }, ptr addrspacecast (ptr addrspace(1) @mix_weights to ptr), ptr @mix_activation, ptr addrspacecast (ptr addrspace(1) @update to ptr), ptr null }, align 8
@project = addrspace(1) global %struct.Layer { %struct.Shape { i32 4, i32 8, [2 x float] [float 2.0, float 0.5] }, ptr addrspacecast (ptr addrspace(1) @project_weights to ptr), ptr @project_activation, ptr addrspacecast (ptr addrspace(1) @mix to ptr), ptr addrspacecast (ptr addrspace(1) @embed to ptr) }, align 8
@readout = addrspace(1) global %struct.Layer { %struct.Shape { i32 5, i32 8, [2 x float] [float 2.25, float 0.625] }, ptr addrspacecast (ptr addrspace(1) @readout_weights to ptr), ptr @readout_activation, ptr addrspacecast (ptr addrspace(1) @project to ptr), ptr null }, align 8
@tile = internal addrspace(3) global [256 x float] undef, align 4

define internal float @embed_activation(float %x) #0 {
  %neg = fcmp olt float %x, 0.0
  %leak = fmul float %x, 0.5
  %y = select i1 %neg, float %leak, float %x
  ret float %y
}

define ptx_kernel void @run_embed(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %n) #0 {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %bid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %base = shl i32 %bid, 8
  %gid = add i32 %base, %tid
  %src = getelementptr inbounds float, ptr addrspace(1) %in, i32 %gid
  %x = load float, ptr addrspace(1) %src, align 4
  %slot = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %tid
  store float %x, ptr addrspace(3) %slot, align 4
  call void @llvm.nvvm.barrier0()
  %taps = load i32, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @embed, i32 0, i32 0, i32 1), align 4
  %weights = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @embed, i32 0, i32 1), align 8
  %live = icmp slt i32 %gid, %n
  br i1 %live, label %loop, label %exit

loop:
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %acc = phi float [ 0.0, %entry ], [ %acc.next, %loop ]
  %at = add i32 %tid, %j
  %wrapped = and i32 %at, 255
  %v.ptr = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %wrapped
  %v = load float, ptr addrspace(3) %v.ptr, align 4
  %w.ptr = getelementptr inbounds float, ptr %weights, i32 %j
  %w = load float, ptr %w.ptr, align 4
  %acc.next = call float @llvm.fma.f32(float %v, float %w, float %acc)
  %j.next = add nuw nsw i32 %j, 1
  %more = icmp slt i32 %j.next, %taps
  br i1 %more, label %loop, label %finish

finish:
  %fn = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @embed, i32 0, i32 2), align 8
  %y = call float %fn(float %acc.next)
  %dst = getelementptr inbounds float, ptr addrspace(1) %out, i32 %gid
  store float %y, ptr addrspace(1) %dst, align 4
  br label %exit

exit:
  ret void
}

define internal float @gate_activation(float %x) #0 {
  %neg = fcmp olt float %x, 0.0
  %leak = fmul float %x, 0.25
  %y = select i1 %neg, float %leak, float %x
  ret float %y
}

define ptx_kernel void @run_gate(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %n) #0 {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %bid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %base = shl i32 %bid, 8
  %gid = add i32 %base, %tid
  %src = getelementptr inbounds float, ptr addrspace(1) %in, i32 %gid
  %x = load float, ptr addrspace(1) %src, align 4
  %slot = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %tid
  store float %x, ptr addrspace(3) %slot, align 4
  call void @llvm.nvvm.barrier0()
  %taps = load i32, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @gate, i32 0, i32 0, i32 1), align 4
  %weights = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @gate, i32 0, i32 1), align 8
  %live = icmp slt i32 %gid, %n
  br i1 %live, label %loop, label %exit

loop:
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %acc = phi float [ 0.0, %entry ], [ %acc.next, %loop ]
  %at = sub i32 %tid, %j
  %wrapped = and i32 %at, 255
  %v.ptr = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %wrapped
  %v = load float, ptr addrspace(3) %v.ptr, align 4
  %w.ptr = getelementptr inbounds float, ptr %weights, i32 %j
  %w = load float, ptr %w.ptr, align 4
  %acc.next = call float @llvm.fma.f32(float %v, float %w, float %acc)
  %j.next = add nuw nsw i32 %j, 1
  %more = icmp slt i32 %j.next, %taps
  br i1 %more, label %loop, label %finish

finish:
  %fn = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @gate, i32 0, i32 2), align 8
  %y = call float %fn(float %acc.next)
  %dst = getelementptr inbounds float, ptr addrspace(1) %out, i32 %gid
  store float %y, ptr addrspace(1) %dst, align 4
  br label %exit

exit:
  ret void
}

define internal float @update_activation(float %x) #0 {
  %neg = fcmp olt float %x, 0.0
  %leak = fmul float %x, 0.125
  %y = select i1 %neg, float %leak, float %x
  ret float %y
}

define ptx_kernel void @run_update(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %n) #0 {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %bid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %base = shl i32 %bid, 8
  %gid = add i32 %base, %tid
  %src = getelementptr inbounds float, ptr addrspace(1) %in, i32 %gid
  %x = load float, ptr addrspace(1) %src, align 4
  %slot = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %tid
  store float %x, ptr addrspace(3) %slot, align 4
  call void @llvm.nvvm.barrier0()
  %taps = load i32, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @update, i32 0, i32 0, i32 1), align 4
  %weights = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @update, i32 0, i32 1), align 8
  %live = icmp slt i32 %gid, %n
  br i1 %live, label %loop, label %exit

loop:
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %acc = phi float [ 0.0, %entry ], [ %acc.next, %loop ]
  %at = xor i32 %tid, %j
  %wrapped = and i32 %at, 255
  %v.ptr = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %wrapped
  %v = load float, ptr addrspace(3) %v.ptr, align 4
  %w.ptr = getelementptr inbounds float, ptr %weights, i32 %j
  %w = load float, ptr %w.ptr, align 4
  %acc.next = call float @llvm.fma.f32(float %v, float %w, float %acc)
  %j.next = add nuw nsw i32 %j, 1
  %more = icmp slt i32 %j.next, %taps
  br i1 %more, label %loop, label %finish

finish:
  %fn = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @update, i32 0, i32 2), align 8
  %y = call float %fn(float %acc.next)
  %dst = getelementptr inbounds float, ptr addrspace(1) %out, i32 %gid
  store float %y, ptr addrspace(1) %dst, align 4
  br label %exit

exit:
  ret void
}

define internal float @mix_activation(float %x) #0 {
  %neg = fcmp olt float %x, 0.0
  %leak = fmul float %x, 0.0625
  %y = select i1 %neg, float %leak, float %x
  ret float %y
}

define ptx_kernel void @run_mix(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %n) #0 {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %bid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %base = shl i32 %bid, 8
  %gid = add i32 %base, %tid
  %src = getelementptr inbounds float, ptr addrspace(1) %in, i32 %gid
  %x = load float, ptr addrspace(1) %src, align 4
  %slot = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %tid
  store float %x, ptr addrspace(3) %slot, align 4
  call void @llvm.nvvm.barrier0()
  %taps = load i32, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @mix, i32 0, i32 0, i32 1), align 4
  %weights = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @mix, i32 0, i32 1), align 8
  %live = icmp slt i32 %gid, %n
  br i1 %live, label %loop, label %exit

loop:
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %acc = phi float [ 0.0, %entry ], [ %acc.next, %loop ]
  %at = add i32 %tid, %j
  %wrapped = and i32 %at, 255
  %v.ptr = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %wrapped
  %v = load float, ptr addrspace(3) %v.ptr, align 4
  %w.ptr = getelementptr inbounds float, ptr %weights, i32 %j
  %w = load float, ptr %w.ptr, align 4
  %acc.next = call float @llvm.fma.f32(float %v, float %w, float %acc)
  %j.next = add nuw nsw i32 %j, 1
  %more = icmp slt i32 %j.next, %taps
  br i1 %more, label %loop, label %finish

finish:
  %fn = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @mix, i32 0, i32 2), align 8
  %y = call float %fn(float %acc.next)
  %dst = getelementptr inbounds float, ptr addrspace(1) %out, i32 %gid
  store float %y, ptr addrspace(1) %dst, align 4
  br label %exit

exit:
  ret void
}

define internal float @project_activation(float %x) #0 {
  %neg = fcmp olt float %x, 0.0
  %leak = fmul float %x, 0.03125
  %y = select i1 %neg, float %leak, float %x
  ret float %y
}

define ptx_kernel void @run_project(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %n) #0 {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %bid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %base = shl i32 %bid, 8
  %gid = add i32 %base, %tid
  %src = getelementptr inbounds float, ptr addrspace(1) %in, i32 %gid
  %x = load float, ptr addrspace(1) %src, align 4
  %slot = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %tid
  store float %x, ptr addrspace(3) %slot, align 4
  call void @llvm.nvvm.barrier0()
  %taps = load i32, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @project, i32 0, i32 0, i32 1), align 4
  %weights = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @project, i32 0, i32 1), align 8
  %live = icmp slt i32 %gid, %n
  br i1 %live, label %loop, label %exit

loop:
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %acc = phi float [ 0.0, %entry ], [ %acc.next, %loop ]
  %at = sub i32 %tid, %j
  %wrapped = and i32 %at, 255
  %v.ptr = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %wrapped
  %v = load float, ptr addrspace(3) %v.ptr, align 4
  %w.ptr = getelementptr inbounds float, ptr %weights, i32 %j
  %w = load float, ptr %w.ptr, align 4
  %acc.next = call float @llvm.fma.f32(float %v, float %w, float %acc)
  %j.next = add nuw nsw i32 %j, 1
  %more = icmp slt i32 %j.next, %taps
  br i1 %more, label %loop, label %finish

finish:
  %fn = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @project, i32 0, i32 2), align 8
  %y = call float %fn(float %acc.next)
  %dst = getelementptr inbounds float, ptr addrspace(1) %out, i32 %gid
  store float %y, ptr addrspace(1) %dst, align 4
  br label %exit

exit:
  ret void
}

define internal float @readout_activation(float %x) #0 {
  %neg = fcmp olt float %x, 0.0
  %leak = fmul float %x, 0.015625
  %y = select i1 %neg, float %leak, float %x
  ret float %y
}

define ptx_kernel void @run_readout(ptr addrspace(1) noalias %in, ptr addrspace(1) noalias %out, i32 %n) #0 {
entry:
  %tid = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()
  %bid = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
  %base = shl i32 %bid, 8
  %gid = add i32 %base, %tid
  %src = getelementptr inbounds float, ptr addrspace(1) %in, i32 %gid
  %x = load float, ptr addrspace(1) %src, align 4
  %slot = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %tid
  store float %x, ptr addrspace(3) %slot, align 4
  call void @llvm.nvvm.barrier0()
  %taps = load i32, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @readout, i32 0, i32 0, i32 1), align 4
  %weights = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @readout, i32 0, i32 1), align 8
  %live = icmp slt i32 %gid, %n
  br i1 %live, label %loop, label %exit

loop:
  %j = phi i32 [ 0, %entry ], [ %j.next, %loop ]
  %acc = phi float [ 0.0, %entry ], [ %acc.next, %loop ]
  %at = xor i32 %tid, %j
  %wrapped = and i32 %at, 255
  %v.ptr = getelementptr inbounds [256 x float], ptr addrspace(3) @tile, i32 0, i32 %wrapped
  %v = load float, ptr addrspace(3) %v.ptr, align 4
  %w.ptr = getelementptr inbounds float, ptr %weights, i32 %j
  %w = load float, ptr %w.ptr, align 4
  %acc.next = call float @llvm.fma.f32(float %v, float %w, float %acc)
  %j.next = add nuw nsw i32 %j, 1
  %more = icmp slt i32 %j.next, %taps
  br i1 %more, label %loop, label %finish

finish:
  %fn = load ptr, ptr addrspace(1) getelementptr inbounds (%struct.Layer, ptr addrspace(1) @readout, i32 0, i32 2), align 8
  %y = call float %fn(float %acc.next)
  %dst = getelementptr inbounds float, ptr addrspace(1) %out, i32 %gid
  store float %y, ptr addrspace(1) %dst, align 4
  br label %exit

exit:
  ret void
}

declare i32 @llvm.nvvm.read.ptx.sreg.tid.x()
declare i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()
declare void @llvm.nvvm.barrier0()
declare float @llvm.fma.f32(float, float, float)

attributes #0 = { convergent nounwind "target-cpu"="sm_80" }
