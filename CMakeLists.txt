cmake_minimum_required(VERSION 3.26)
project(xla_ops LANGUAGES CXX)

set(XLA_OPS_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF, or AUTO (when nvcc is found)")

include(ffi/common.cmake)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
xla_ops_find_ffi_headers()

# A top-level module, so that the Python packages find it from inside a checkout too.
file(GLOB host_sources CONFIGURE_DEPENDS ffi/host/*.cc)
nanobind_add_module(xla_ops_ffi STABLE_ABI NOMINSIZE NOSTRIP NB_DOMAIN xla_ops ffi/module.cc
                    ${host_sources} ${XLA_OPS_RUNTIME_SOURCES} ${XLA_OPS_HANDLER_SOURCES})
xla_ops_add_cpu_kernels(xla_ops_ffi)

if(XLA_OPS_CUDA STREQUAL "AUTO")
  find_program(nvcc nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATH_SUFFIXES bin)
  if(nvcc OR DEFINED ENV{CUDACXX})
    set(XLA_OPS_CUDA ON)
  else()
    set(XLA_OPS_CUDA OFF)
  endif()
endif()
if(XLA_OPS_CUDA)
  include(ffi/cuda.cmake)
  message(STATUS "xla-ops: building CPU and CUDA kernels (${CMAKE_CUDA_ARCHITECTURES})")
else()
  message(STATUS "xla-ops: building CPU kernels alone (no nvcc, or XLA_OPS_CUDA=OFF)")
endif()

install(TARGETS xla_ops_ffi LIBRARY DESTINATION .)
install(FILES ffi/xla_ops_ffi.pyi DESTINATION .)
