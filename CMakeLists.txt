cmake_minimum_required(VERSION 3.26)
project(xla_ops LANGUAGES CXX)

set(XLA_OPS_CUDA AUTO CACHE STRING "Build the CUDA kernels: ON, OFF, or AUTO (when nvcc is found)")
set(XLA_OPS_ONNXRUNTIME_HEADERS "" CACHE PATH
    "The folder of onnxruntime_c_api.h, to build ONNX Runtime's library now, as a release does")

find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module
             OPTIONAL_COMPONENTS Development.SABIModule)
execute_process(COMMAND "${Python_EXECUTABLE}" -m nanobind --cmake_dir
                OUTPUT_VARIABLE nanobind_ROOT OUTPUT_STRIP_TRAILING_WHITESPACE
                COMMAND_ERROR_IS_FATAL ANY)
find_package(nanobind CONFIG REQUIRED)
include(ffi/common.cmake)

# The kernels are a library that knows no Python, so that other runtimes load the same one.
set(runtimes xla_ops_runtimes)
set(CMAKE_BUILD_WITH_INSTALL_RPATH ON)
set(node_sources ffi/adapters/node.cc ffi/adapters/handlers.cc)
add_library(xla_ops SHARED ${XLA_OPS_HOST_SOURCES} ${node_sources})
set_target_properties(xla_ops PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${runtimes})
target_link_libraries(xla_ops PRIVATE ${CMAKE_DL_LIBS})
target_link_options(xla_ops PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic LINKER:-z,nodelete
                    "LINKER:--version-script=${XLA_OPS_FFI_DIR}/exports.map")
set_source_files_properties(
  ${XLA_OPS_HOST_SOURCES} ${node_sources} ffi/runtime/call.cc ffi/runtime/isa.cc
  ffi/runtime/target.cc PROPERTIES COMPILE_OPTIONS -fvisibility=default SKIP_PRECOMPILE_HEADERS ON)

# A top-level module, so that the Python packages find it from inside a checkout too.
nanobind_add_module(xla_ops_ffi STABLE_ABI NOMINSIZE NOSTRIP NB_DOMAIN xla_ops ffi/module.cc
                    ${XLA_OPS_PYTHON_SOURCES})
get_target_property(nanobind_library xla_ops_ffi LINK_LIBRARIES)
list(FILTER nanobind_library INCLUDE REGEX "^nanobind")
set_target_properties(${nanobind_library} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

if(XLA_OPS_CUDA)
  find_program(nvcc nvcc HINTS ENV CUDA_HOME ENV CUDA_PATH PATHS /usr/local/cuda PATH_SUFFIXES bin)
endif()
if(XLA_OPS_CUDA STREQUAL "AUTO" AND NOT (nvcc OR CMAKE_CUDA_COMPILER OR DEFINED ENV{CUDACXX}))
  set(XLA_OPS_CUDA OFF)
  set(cuda_left_out "no nvcc was found")
elseif(NOT XLA_OPS_CUDA)
  set(cuda_left_out "XLA_OPS_CUDA was OFF")
endif()
if(XLA_OPS_CUDA)
  include(ffi/cuda.cmake)
  xla_ops_add_handlers(CPU CUDA)
  message(NOTICE "xla-ops: building CPU kernels, and CUDA kernels for ${cuda_architectures}")
else()
  xla_ops_add_handlers(CPU)
  message(NOTICE "xla-ops: building CPU kernels and no CUDA kernels, since ${cuda_left_out}")
endif()
target_link_libraries(xla_ops PRIVATE handlers)
xla_ops_add_cpu_kernels(xla_ops)
target_link_libraries(xla_ops_ffi PRIVATE xla_ops)
set_target_properties(xla_ops_ffi PROPERTIES INSTALL_RPATH "$ORIGIN/${runtimes}")
target_compile_definitions(xla_ops_ffi PRIVATE $<TARGET_PROPERTY:handlers,INTERFACE_COMPILE_DEFINITIONS>)

# runtime_library() compiles an adapter when it is asked for, against the runtime that is there.
foreach(source node.h libtorch.cc onnxruntime.cc openvino.cc)
  configure_file(ffi/adapters/${source} ${runtimes}/adapters/${source} COPYONLY)
  install(FILES ffi/adapters/${source} DESTINATION ${runtimes}/adapters)
endforeach()
if(XLA_OPS_ONNXRUNTIME_HEADERS)
  add_library(xla_ops_onnxruntime MODULE ffi/adapters/onnxruntime.cc)
  target_include_directories(xla_ops_onnxruntime SYSTEM PRIVATE "${XLA_OPS_ONNXRUNTIME_HEADERS}")
  target_link_libraries(xla_ops_onnxruntime PRIVATE xla_ops)
  target_link_options(xla_ops_onnxruntime PRIVATE LINKER:-z,nodelete)
  set_target_properties(xla_ops_onnxruntime PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${runtimes}
                                                       INSTALL_RPATH "$ORIGIN")
  install(TARGETS xla_ops_onnxruntime LIBRARY DESTINATION ${runtimes})
endif()

string(REPLACE ";" " " cuda_architectures "${cuda_architectures}")
target_compile_definitions(
  xla_ops_ffi PRIVATE "XLA_OPS_JAXLIB_VERSION=\"${XLA_OPS_JAXLIB_VERSION}\""
                      "XLA_OPS_CUDA_ARCHITECTURES=\"${cuda_architectures}\""
                      "XLA_OPS_CUDA_LEFT_OUT=\"${cuda_left_out}\"")

install(TARGETS xla_ops LIBRARY DESTINATION ${runtimes})
install(TARGETS xla_ops_ffi LIBRARY DESTINATION .)
install(FILES ffi/xla_ops_ffi.pyi DESTINATION .)
