# The CPU kernels as a program, for a sanitizer or for another processor.
cmake_minimum_required(VERSION 3.26)
project(kernel_server LANGUAGES CXX)

set(CMAKE_CXX_FLAGS_RELEASE "" CACHE STRING "" FORCE)
include(../../ffi/common.cmake)
xla_ops_add_handlers(CPU)
add_executable(server server.cc ${XLA_OPS_HOST_SOURCES})
target_link_libraries(server PRIVATE handlers)
xla_ops_add_cpu_kernels(server)
