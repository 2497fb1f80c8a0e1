define void @rgba_to_yuv(ptr addrspace(7) %dst) {
  store <3 x i8> zeroinitializer, ptr addrspace(7) %dst
  ret void
}
