cmake_minimum_required(VERSION 3.26)
project(own_operator LANGUAGES CXX)

# XLA's FFI is a few headers, which jaxlib carries. There is nothing to link.
find_package(Python REQUIRED COMPONENTS Interpreter)
execute_process(
  COMMAND ${Python_EXECUTABLE} -c "import jaxlib; print(jaxlib.__path__[0])"
  OUTPUT_VARIABLE JAXLIB OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)

add_library(kernels MODULE kernels/cpu.cc)
target_include_directories(kernels SYSTEM PRIVATE ${JAXLIB}/include)
set_target_properties(kernels PROPERTIES PREFIX "" SUFFIX ".so" CXX_STANDARD 17 CUDA_STANDARD 17)

include(CheckLanguage)
check_language(CUDA)
if(CMAKE_CUDA_COMPILER)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES)
    set(CMAKE_CUDA_ARCHITECTURES 75 90)  # With PTX, which later cards compile.
  endif()
  enable_language(CUDA)
  target_sources(kernels PRIVATE kernels/cuda.cu)
  set_target_properties(kernels PROPERTIES CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
endif()

install(TARGETS kernels LIBRARY DESTINATION own_operator)
