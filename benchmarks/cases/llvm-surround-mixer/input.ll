source_filename = "surround_mixer"
target triple = "aarch64-unknown-linux-gnu"

define void @mix_quad(ptr noalias readonly %src, ptr noalias %dst, ptr %params, ptr %memory, i64 %frames) #0 {
entry:
  %g = load <4 x i16>, ptr %params, align 2
  %initial = load <4 x i16>, ptr %memory, align 2
  %empty = icmp eq i64 %frames, 0
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %state = phi <4 x i16> [ %initial, %entry ], [ %next, %loop ]
  %offset = mul nuw i64 %i, 4
  %in = getelementptr inbounds i16, ptr %src, i64 %offset
  %out = getelementptr inbounds i16, ptr %dst, i64 %offset
  %x = load <4 x i16>, ptr %in, align 2
  %old = load <4 x i16>, ptr %out, align 2
  %xw = sext <4 x i16> %x to <4 x i32>
  %gw = sext <4 x i16> %g to <4 x i32>
  %m = mul nsw <4 x i32> %xw, %gw
  %sh = ashr <4 x i32> %m, splat (i32 15)
  %t = trunc <4 x i32> %sh to <4 x i16>
  %y = call <4 x i16> @llvm.sadd.sat.v4i16(<4 x i16> %t, <4 x i16> %old)
  %next = call <4 x i16> @llvm.smax.v4i16(<4 x i16> %state, <4 x i16> %y)
  store <4 x i16> %y, ptr %out, align 2
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %frames
  br i1 %done, label %exit, label %loop

exit:
  %final = phi <4 x i16> [ %initial, %entry ], [ %next, %loop ]
  store <4 x i16> %final, ptr %memory, align 2
  ret void
}

define void @level_quad(ptr noalias readonly %src, ptr noalias %dst, ptr %params, ptr %memory, i64 %frames) #0 {
entry:
  %g = load <4 x i16>, ptr %params, align 2
  %initial = load <4 x i16>, ptr %memory, align 2
  %empty = icmp eq i64 %frames, 0
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %state = phi <4 x i16> [ %initial, %entry ], [ %next, %loop ]
  %offset = mul nuw i64 %i, 4
  %in = getelementptr inbounds i16, ptr %src, i64 %offset
  %out = getelementptr inbounds i16, ptr %dst, i64 %offset
  %x = load <4 x i16>, ptr %in, align 2
  %mag = call <4 x i16> @llvm.abs.v4i16(<4 x i16> %x, i1 false)
  %decay = ashr <4 x i16> %state, splat (i16 5)
  %held = call <4 x i16> @llvm.ssub.sat.v4i16(<4 x i16> %state, <4 x i16> %decay)
  %next = call <4 x i16> @llvm.smax.v4i16(<4 x i16> %held, <4 x i16> %mag)
  %floor = call <4 x i16> @llvm.smax.v4i16(<4 x i16> %next, <4 x i16> splat (i16 64))
  %norm = call <4 x i16> @llvm.sdiv.fix.sat.v4i16(<4 x i16> %x, <4 x i16> %floor, i32 12)
  %loud = icmp sgt <4 x i16> %next, %g
  %y = select <4 x i1> %loud, <4 x i16> %norm, <4 x i16> %x
  store <4 x i16> %y, ptr %out, align 2
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %frames
  br i1 %done, label %exit, label %loop

exit:
  %final = phi <4 x i16> [ %initial, %entry ], [ %next, %loop ]
  store <4 x i16> %final, ptr %memory, align 2
  ret void
}

define void @smooth_quad(ptr noalias readonly %src, ptr noalias %dst, ptr %params, ptr %memory, i64 %frames) #0 {
entry:
  %g = load <4 x i16>, ptr %params, align 2
  %initial = load <4 x i16>, ptr %memory, align 2
  %empty = icmp eq i64 %frames, 0
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %state = phi <4 x i16> [ %initial, %entry ], [ %next, %loop ]
  %offset = mul nuw i64 %i, 4
  %in = getelementptr inbounds i16, ptr %src, i64 %offset
  %out = getelementptr inbounds i16, ptr %dst, i64 %offset
  %x = load <4 x i16>, ptr %in, align 2
  %diff = call <4 x i16> @llvm.ssub.sat.v4i16(<4 x i16> %x, <4 x i16> %state)
  %step = call <4 x i16> @llvm.smul.fix.v4i16(<4 x i16> %diff, <4 x i16> %g, i32 12)
  %next = call <4 x i16> @llvm.sadd.sat.v4i16(<4 x i16> %state, <4 x i16> %step)
  %hi = call <4 x i16> @llvm.smin.v4i16(<4 x i16> %next, <4 x i16> splat (i16 30000))
  %y = call <4 x i16> @llvm.smax.v4i16(<4 x i16> %hi, <4 x i16> splat (i16 -30000))
  store <4 x i16> %y, ptr %out, align 2
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %frames
  br i1 %done, label %exit, label %loop

exit:
  %final = phi <4 x i16> [ %initial, %entry ], [ %next, %loop ]
  store <4 x i16> %final, ptr %memory, align 2
  ret void
}

define void @mix_surround51(ptr noalias readonly %src, ptr noalias %dst, ptr %params, ptr %memory, i64 %frames) #0 {
entry:
  %g = load <6 x i16>, ptr %params, align 2
  %initial = load <6 x i16>, ptr %memory, align 2
  %empty = icmp eq i64 %frames, 0
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %state = phi <6 x i16> [ %initial, %entry ], [ %next, %loop ]
  %offset = mul nuw i64 %i, 6
  %in = getelementptr inbounds i16, ptr %src, i64 %offset
  %out = getelementptr inbounds i16, ptr %dst, i64 %offset
  %x = load <6 x i16>, ptr %in, align 2
  %old = load <6 x i16>, ptr %out, align 2
  %xw = sext <6 x i16> %x to <6 x i32>
  %gw = sext <6 x i16> %g to <6 x i32>
  %m = mul nsw <6 x i32> %xw, %gw
  %sh = ashr <6 x i32> %m, splat (i32 15)
  %t = trunc <6 x i32> %sh to <6 x i16>
  %y = call <6 x i16> @llvm.sadd.sat.v6i16(<6 x i16> %t, <6 x i16> %old)
  %next = call <6 x i16> @llvm.smax.v6i16(<6 x i16> %state, <6 x i16> %y)
  store <6 x i16> %y, ptr %out, align 2
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %frames
  br i1 %done, label %exit, label %loop

exit:
  %final = phi <6 x i16> [ %initial, %entry ], [ %next, %loop ]
  store <6 x i16> %final, ptr %memory, align 2
  ret void
}

define void @level_surround51(ptr noalias readonly %src, ptr noalias %dst, ptr %params, ptr %memory, i64 %frames) #0 {
entry:
  %g = load <6 x i16>, ptr %params, align 2
  %initial = load <6 x i16>, ptr %memory, align 2
  %empty = icmp eq i64 %frames, 0
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %state = phi <6 x i16> [ %initial, %entry ], [ %next, %loop ]
  %offset = mul nuw i64 %i, 6
  %in = getelementptr inbounds i16, ptr %src, i64 %offset
  %out = getelementptr inbounds i16, ptr %dst, i64 %offset
  %x = load <6 x i16>, ptr %in, align 2
  %mag = call <6 x i16> @llvm.abs.v6i16(<6 x i16> %x, i1 false)
  %decay = ashr <6 x i16> %state, splat (i16 5)
  %held = call <6 x i16> @llvm.ssub.sat.v6i16(<6 x i16> %state, <6 x i16> %decay)
  %next = call <6 x i16> @llvm.smax.v6i16(<6 x i16> %held, <6 x i16> %mag)
  %floor = call <6 x i16> @llvm.smax.v6i16(<6 x i16> %next, <6 x i16> splat (i16 64))
  %norm = call <6 x i16> @llvm.sdiv.fix.sat.v6i16(<6 x i16> %x, <6 x i16> %floor, i32 12)
  %loud = icmp sgt <6 x i16> %next, %g
  %y = select <6 x i1> %loud, <6 x i16> %norm, <6 x i16> %x
  store <6 x i16> %y, ptr %out, align 2
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %frames
  br i1 %done, label %exit, label %loop

exit:
  %final = phi <6 x i16> [ %initial, %entry ], [ %next, %loop ]
  store <6 x i16> %final, ptr %memory, align 2
  ret void
}

define void @smooth_surround51(ptr noalias readonly %src, ptr noalias %dst, ptr %params, ptr %memory, i64 %frames) #0 {
entry:
  %g = load <6 x i16>, ptr %params, align 2
  %initial = load <6 x i16>, ptr %memory, align 2
  %empty = icmp eq i64 %frames, 0
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %state = phi <6 x i16> [ %initial, %entry ], [ %next, %loop ]
  %offset = mul nuw i64 %i, 6
  %in = getelementptr inbounds i16, ptr %src, i64 %offset
  %out = getelementptr inbounds i16, ptr %dst, i64 %offset
  %x = load <6 x i16>, ptr %in, align 2
  %diff = call <6 x i16> @llvm.ssub.sat.v6i16(<6 x i16> %x, <6 x i16> %state)
  %step = call <6 x i16> @llvm.smul.fix.v6i16(<6 x i16> %diff, <6 x i16> %g, i32 12)
  %next = call <6 x i16> @llvm.sadd.sat.v6i16(<6 x i16> %state, <6 x i16> %step)
  %hi = call <6 x i16> @llvm.smin.v6i16(<6 x i16> %next, <6 x i16> splat (i16 30000))
  %y = call <6 x i16> @llvm.smax.v6i16(<6 x i16> %hi, <6 x i16> splat (i16 -30000))
  store <6 x i16> %y, ptr %out, align 2
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %frames
  br i1 %done, label %exit, label %loop

exit:
  %final = phi <6 x i16> [ %initial, %entry ], [ %next, %loop ]
  store <6 x i16> %final, ptr %memory, align 2
  ret void
}

define void @mix_surround71(ptr noalias readonly %src, ptr noalias %dst, ptr %params, ptr %memory, i64 %frames) #0 {
entry:
  %g = load <8 x i16>, ptr %params, align 2
  %initial = load <8 x i16>, ptr %memory, align 2
  %empty = icmp eq i64 %frames, 0
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %state = phi <8 x i16> [ %initial, %entry ], [ %next, %loop ]
  %offset = mul nuw i64 %i, 8
  %in = getelementptr inbounds i16, ptr %src, i64 %offset
  %out = getelementptr inbounds i16, ptr %dst, i64 %offset
  %x = load <8 x i16>, ptr %in, align 2
  %old = load <8 x i16>, ptr %out, align 2
  %xw = sext <8 x i16> %x to <8 x i32>
  %gw = sext <8 x i16> %g to <8 x i32>
  %m = mul nsw <8 x i32> %xw, %gw
  %sh = ashr <8 x i32> %m, splat (i32 15)
  %t = trunc <8 x i32> %sh to <8 x i16>
  %y = call <8 x i16> @llvm.sadd.sat.v8i16(<8 x i16> %t, <8 x i16> %old)
  %next = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %state, <8 x i16> %y)
  store <8 x i16> %y, ptr %out, align 2
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %frames
  br i1 %done, label %exit, label %loop

exit:
  %final = phi <8 x i16> [ %initial, %entry ], [ %next, %loop ]
  store <8 x i16> %final, ptr %memory, align 2
  ret void
}

define void @level_surround71(ptr noalias readonly %src, ptr noalias %dst, ptr %params, ptr %memory, i64 %frames) #0 {
entry:
  %g = load <8 x i16>, ptr %params, align 2
  %initial = load <8 x i16>, ptr %memory, align 2
  %empty = icmp eq i64 %frames, 0
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %state = phi <8 x i16> [ %initial, %entry ], [ %next, %loop ]
  %offset = mul nuw i64 %i, 8
  %in = getelementptr inbounds i16, ptr %src, i64 %offset
  %out = getelementptr inbounds i16, ptr %dst, i64 %offset
  %x = load <8 x i16>, ptr %in, align 2
  %mag = call <8 x i16> @llvm.abs.v8i16(<8 x i16> %x, i1 false)
  %decay = ashr <8 x i16> %state, splat (i16 5)
  %held = call <8 x i16> @llvm.ssub.sat.v8i16(<8 x i16> %state, <8 x i16> %decay)
  %next = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %held, <8 x i16> %mag)
  %floor = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %next, <8 x i16> splat (i16 64))
  %norm = call <8 x i16> @llvm.sdiv.fix.sat.v8i16(<8 x i16> %x, <8 x i16> %floor, i32 12)
  %loud = icmp sgt <8 x i16> %next, %g
  %y = select <8 x i1> %loud, <8 x i16> %norm, <8 x i16> %x
  store <8 x i16> %y, ptr %out, align 2
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %frames
  br i1 %done, label %exit, label %loop

exit:
  %final = phi <8 x i16> [ %initial, %entry ], [ %next, %loop ]
  store <8 x i16> %final, ptr %memory, align 2
  ret void
}

define void @smooth_surround71(ptr noalias readonly %src, ptr noalias %dst, ptr %params, ptr %memory, i64 %frames) #0 {
entry:
  %g = load <8 x i16>, ptr %params, align 2
  %initial = load <8 x i16>, ptr %memory, align 2
  %empty = icmp eq i64 %frames, 0
  br i1 %empty, label %exit, label %loop

loop:
  %i = phi i64 [ 0, %entry ], [ %i.next, %loop ]
  %state = phi <8 x i16> [ %initial, %entry ], [ %next, %loop ]
  %offset = mul nuw i64 %i, 8
  %in = getelementptr inbounds i16, ptr %src, i64 %offset
  %out = getelementptr inbounds i16, ptr %dst, i64 %offset
  %x = load <8 x i16>, ptr %in, align 2
  %diff = call <8 x i16> @llvm.ssub.sat.v8i16(<8 x i16> %x, <8 x i16> %state)
  %step = call <8 x i16> @llvm.smul.fix.v8i16(<8 x i16> %diff, <8 x i16> %g, i32 12)
  %next = call <8 x i16> @llvm.sadd.sat.v8i16(<8 x i16> %state, <8 x i16> %step)
  %hi = call <8 x i16> @llvm.smin.v8i16(<8 x i16> %next, <8 x i16> splat (i16 30000))
  %y = call <8 x i16> @llvm.smax.v8i16(<8 x i16> %hi, <8 x i16> splat (i16 -30000))
  store <8 x i16> %y, ptr %out, align 2
  %i.next = add nuw i64 %i, 1
  %done = icmp eq i64 %i.next, %frames
  br i1 %done, label %exit, label %loop

exit:
  %final = phi <8 x i16> [ %initial, %entry ], [ %next, %loop ]
  store <8 x i16> %final, ptr %memory, align 2
  ret void
}

declare <4 x i16> @llvm.abs.v4i16(<4 x i16>, i1)
declare <4 x i16> @llvm.sadd.sat.v4i16(<4 x i16>, <4 x i16>)
declare <4 x i16> @llvm.sdiv.fix.sat.v4i16(<4 x i16>, <4 x i16>, i32)
declare <4 x i16> @llvm.smax.v4i16(<4 x i16>, <4 x i16>)
declare <4 x i16> @llvm.smin.v4i16(<4 x i16>, <4 x i16>)
declare <4 x i16> @llvm.smul.fix.v4i16(<4 x i16>, <4 x i16>, i32)
declare <4 x i16> @llvm.ssub.sat.v4i16(<4 x i16>, <4 x i16>)
declare <6 x i16> @llvm.abs.v6i16(<6 x i16>, i1)
declare <6 x i16> @llvm.sadd.sat.v6i16(<6 x i16>, <6 x i16>)
declare <6 x i16> @llvm.sdiv.fix.sat.v6i16(<6 x i16>, <6 x i16>, i32)
declare <6 x i16> @llvm.smax.v6i16(<6 x i16>, <6 x i16>)
declare <6 x i16> @llvm.smin.v6i16(<6 x i16>, <6 x i16>)
declare <6 x i16> @llvm.smul.fix.v6i16(<6 x i16>, <6 x i16>, i32)
declare <6 x i16> @llvm.ssub.sat.v6i16(<6 x i16>, <6 x i16>)
declare <8 x i16> @llvm.abs.v8i16(<8 x i16>, i1)
declare <8 x i16> @llvm.sadd.sat.v8i16(<8 x i16>, <8 x i16>)
declare <8 x i16> @llvm.sdiv.fix.sat.v8i16(<8 x i16>, <8 x i16>, i32)
declare <8 x i16> @llvm.smax.v8i16(<8 x i16>, <8 x i16>)
declare <8 x i16> @llvm.smin.v8i16(<8 x i16>, <8 x i16>)
declare <8 x i16> @llvm.smul.fix.v8i16(<8 x i16>, <8 x i16>, i32)
declare <8 x i16> @llvm.ssub.sat.v8i16(<8 x i16>, <8 x i16>)

attributes #0 = { nounwind "target-cpu"="cortex-a76" }
