# Adds the CUDA kernels to xla_ops_ffi.
option(XLA_OPS_CUDA_STRICT "Fail on a register spill, or any other warning, in a CUDA kernel" OFF)

if(nvcc AND NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(CMAKE_CUDA_COMPILER "${nvcc}")
endif()
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(release_architectures ON)
endif()
enable_language(CUDA)

if(release_architectures)
  # Machine code runs on later cards of its major version, so the first of each major version
  # from sm_75 up covers all that nvcc knows. PTX of the newest covers later cards.
  execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --list-gpu-arch OUTPUT_VARIABLE known
                  COMMAND_ERROR_IS_FATAL ANY)
  string(REGEX MATCHALL "[0-9]+" known "${known}")
  list(SORT known COMPARE NATURAL)
  set(CMAKE_CUDA_ARCHITECTURES "")
  foreach(architecture IN LISTS known)
    if(architecture EQUAL 75 OR (architecture GREATER 75 AND architecture MATCHES "0$"))
      list(APPEND CMAKE_CUDA_ARCHITECTURES ${architecture}-real)
      set(newest ${architecture})
    endif()
  endforeach()
  list(APPEND CMAKE_CUDA_ARCHITECTURES ${newest}-virtual)
  # Or configuring again would find nvcc's default, which enable_language left in the cache.
  set(CMAKE_CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}" CACHE STRING "" FORCE)
endif()

add_library(cuda_kernels OBJECT ${XLA_OPS_CUDA_SOURCES})
set_target_properties(cuda_kernels PROPERTIES CUDA_STANDARD 20 CUDA_VISIBILITY_PRESET hidden)
target_compile_options(cuda_kernels PRIVATE --expt-relaxed-constexpr -Xcompiler=-ffp-contract=off)
if(XLA_OPS_CUDA_STRICT)
  target_compile_options(cuda_kernels PRIVATE --Werror=all-warnings -Xptxas=--warn-on-spills)
endif()
target_link_libraries(xla_ops_ffi PRIVATE cuda_kernels)
target_compile_definitions(xla_ops_ffi PRIVATE XLA_OPS_WITH_CUDA)
# A static runtime needs only a driver, whichever CUDA the frameworks bring.
set_target_properties(xla_ops_ffi PROPERTIES CUDA_RUNTIME_LIBRARY Static
                                             CUDA_ARCHITECTURES "${CMAKE_CUDA_ARCHITECTURES}")
target_link_options(xla_ops_ffi PRIVATE LINKER:--exclude-libs,ALL)
