// The driver's deprecated calls that pycuda and its like still make.
#include "harness.h"

static CUcontext new_cuda_context(void) {
  CUcontext context = 0;
  int (*create)(CUcontext *, unsigned, CUdevice) = driver_symbol("cuCtxCreate_v2");
  cuda_result("cuCtxCreate", create(&context, 0, 0));
  return context;
}

static void is_current(CUcontext context) {
  CUcontext current = 0;
  CU(cuCtxGetCurrent, &current);
  FACT("is_current", current == context);
}

CASE(the_last_detach_destroys_a_context) {
  CUcontext own = new_cuda_context(), attached = 0;
  Resource r = register_buffer(new_buffer(), 0);
  CU(cuCtxAttach, &attached, 1);
  CU(cuCtxAttach, &attached, 0), is_current(attached);
  CU(cuCtxDetach, own), is_current(own);
  map(r), unmap(r), unregister(r);
  CU(cuCtxDetach, own), is_current(own);
  synchronize();
}

CASE(the_primary_context_outlasts_a_detach) {
  CUcontext attached = 0;
  Resource r = register_buffer(new_buffer(), 0);
  CU(cuCtxAttach, &attached, 0);
  CU(cuCtxDetach, attached), is_current(attached);
  map(r), unmap(r), unregister(r);
}

CASE(detach_without_attach) {
  CUcontext primary = 0;
  CU(cuCtxGetCurrent, &primary);
  CU(cuCtxDetach, primary), is_current(primary);
  CU(cuCtxDetach, 0);
  synchronize();
}

CASE(detach_of_a_context_that_is_not_current) {
  CUcontext own = new_cuda_context(), other = new_cuda_context();
  CU(cuCtxDetach, own), is_current(other);
  CU(cuCtxSetCurrent, own);
  synchronize();
}

CASE(launches_with_parameters_set_beforehand) {
  static const char ptx[] = ".version 7.0\n.target sm_75\n.address_size 64\n"
                            ".entry idle(.param .u64 p, .param .u32 n, .param .f32 f) { ret; }";
  CUmodule module;
  CUfunction function;
  Resource r = register_buffer(new_buffer(), 0);
  map(r);
  Pointer p = pointer_of(r);
  CU(cuModuleLoadData, &module, ptx);
  CU(cuModuleGetFunction, &function, module, "idle");
  CU(cuFuncSetBlockShape, function, 0, 1, 1);
  CU(cuFuncSetBlockShape, function, 2048, 1, 1);
  CU(cuFuncSetBlockShape, function, 32, 2, 1);
  CU(cuFuncSetSharedSize, function, 0);
  CU(cuParamSetv, function, 0, &p, sizeof p);
  CU(cuParamSeti, function, 8, 1);
  CU(cuParamSetf, function, 12, 1);
  CU(cuParamSetSize, function, 16);
  CU(cuLaunch, function);
  CU(cuLaunchGrid, function, 2, 2);
  CU(cuLaunchGrid, function, 0, 2);
  CU(cuLaunchGridAsync, function, 2, 2, 0);
  unmap(r), unregister(r);
}
