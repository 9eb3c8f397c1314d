// Prints the C signature of a function type, for headers.rs: the result, then each parameter.
// A value is its size, with `f` for a float. A pointer is `*`, then `const ` and its target, if that has a size.
#pragma once
#include <cstdint>
#include <cstdio>
#include <string>
#include <type_traits>

// NVIDIA's headers declare a function's older versions only under this name.
#define __CUDA_API_VERSION_INTERNAL
#include <EGL/egl.h>
#include <EGL/eglext.h>
#include <GL/gl.h>
#include <cuda.h>
#include <cudaEGLTypedefs.h>
#include <cudaGLTypedefs.h>
#include <cudaTypedefs.h>
#include <vdpau/vdpau.h>

#include <cudaVDPAUTypedefs.h>

template <class T> std::string spell() {
  if constexpr (std::is_pointer_v<T>) {
    using Target = std::remove_pointer_t<T>;
    std::string text = std::is_const_v<Target> ? "*const " : "*";
    if constexpr (!std::is_void_v<Target> && requires { sizeof(Target); })
      text += (std::is_floating_point_v<Target> ? "f" : "") + std::to_string(sizeof(Target));
    return text;
  } else {
    return (std::is_floating_point_v<T> ? "f" : "") + std::to_string(sizeof(T));
  }
}

template <class Result, class... Parameters> void print(Result (*)(Parameters...)) {
  std::puts((spell<Result>() + ... + ("," + spell<Parameters>())).c_str());
}
