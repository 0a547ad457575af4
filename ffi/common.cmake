# What every build of ffi/ shares: language settings, sources and the XLA headers.
set(XLA_OPS_FFI_DIR "${CMAKE_CURRENT_LIST_DIR}")

if(NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE Release)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
include_directories("${XLA_OPS_FFI_DIR}")

# One fused rounding can move a sample off the map, so kernels fuse only where they say so.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-fno-math-errno;-fno-trapping-math;-Wall;-Wno-psabi>")

file(GLOB XLA_OPS_RUNTIME_SOURCES CONFIGURE_DEPENDS "${XLA_OPS_FFI_DIR}/runtime/*.cc")
file(GLOB XLA_OPS_HANDLER_SOURCES CONFIGURE_DEPENDS "${XLA_OPS_FFI_DIR}/*/handler*.cc")
file(GLOB XLA_OPS_CUDA_SOURCES CONFIGURE_DEPENDS "${XLA_OPS_FFI_DIR}/*/*.cu")

function(xla_ops_find_ffi_headers)
  execute_process(
    COMMAND "${Python_EXECUTABLE}" -c "import jaxlib; print(jaxlib.__path__[0])"
    OUTPUT_VARIABLE jaxlib_dir OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  include_directories(SYSTEM "${jaxlib_dir}/include")
endfunction()

function(xla_ops_add_cpu_kernels target)
  target_compile_definitions(${target} PRIVATE XLA_OPS_WITH_CPU)
  set(instruction_sets baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND instruction_sets avx2 avx512)
  endif()
  file(GLOB cpu_sources CONFIGURE_DEPENDS "${XLA_OPS_FFI_DIR}/*/cpu*.cc")
  foreach(isa IN LISTS instruction_sets)
    string(TOUPPER ${isa} ISA)
    add_library(cpu_${isa} OBJECT ${cpu_sources})
    target_compile_definitions(cpu_${isa} PRIVATE XLA_OPS_ISA_${ISA})
    target_link_libraries(${target} PRIVATE cpu_${isa})
  endforeach()
endfunction()
