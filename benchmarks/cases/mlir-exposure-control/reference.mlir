func.func @f(%frame: tensor<96xui8>) {
  %0 = tosa.reduce_max %frame {axis = 0 : i32} : (tensor<96xui8>) -> tensor<1xui8>
  return
}
