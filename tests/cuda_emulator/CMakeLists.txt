# The CUDA kernels for the host: a library, and a program for each set of sanitizers.
cmake_minimum_required(VERSION 3.26)
project(cuda_emulator LANGUAGES CXX)

set(CMAKE_CXX_FLAGS_RELEASE -O1)
include(../../ffi/common.cmake)
include_directories(include)
add_compile_options(-Wno-unknown-pragmas -fno-strict-aliasing)

xla_ops_add_handlers(CUDA)
add_library(host OBJECT handlers.cc grid.cc)
set_source_files_properties(grid.cc PROPERTIES COMPILE_OPTIONS -O3)
add_library(server OBJECT ../kernel_server/server.cc ${XLA_OPS_HOST_SOURCES})
target_include_directories(server PRIVATE .)

set(kernels planted_faults.cu "${XLA_OPS_CUDA_UNIT}")
set_source_files_properties(${kernels} PROPERTIES LANGUAGE CXX)

add_library(emulator MODULE ${kernels})
target_compile_options(emulator PRIVATE -O2)
target_link_libraries(emulator PRIVATE handlers host)
target_link_options(emulator PRIVATE LINKER:--no-undefined)

function(add_sanitized name sanitizers)
  add_executable(${name} ${kernels})
  target_compile_options(${name} PRIVATE -g1 -fsanitize=${sanitizers} -fno-sanitize-recover=all)
  target_link_options(${name} PRIVATE -fsanitize=${sanitizers})
  target_link_libraries(${name} PRIVATE handlers host server)
endfunction()
add_sanitized(asan address,undefined,float-cast-overflow)
add_sanitized(tsan thread)

include(../ptx_interpreter/interpreter.cmake)
