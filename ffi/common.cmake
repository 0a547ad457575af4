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
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  # It warns about its own intrinsics.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-uninitialized;-Wno-maybe-uninitialized>")
elseif(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # Kernels join conditions with & and | to have no branch.
  add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-Wno-bitwise-instead-of-logical;-Wno-bitwise-conditional-parentheses>")
endif()

# An operator's folder has handler*.cc, cpu*.cc (built for each instruction set) and *.cu. Any other
# .cc there is what its CPU kernels share between instruction sets.
file(GLOB sources CONFIGURE_DEPENDS RELATIVE "${XLA_OPS_FFI_DIR}" "${XLA_OPS_FFI_DIR}/*/*.cc"
     "${XLA_OPS_FFI_DIR}/*/*.cu")
foreach(source IN LISTS sources)
  if(source MATCHES "\\.cu$")
    set(kind CUDA)
  elseif(source MATCHES "/cpu")
    set(kind VECTOR)
  elseif(source MATCHES "^python/|^host/(check|openmp)")
    set(kind PYTHON)
  elseif(source MATCHES "^adapters/")
    continue()
  elseif(source MATCHES "^host/")
    set(kind HOST)
  elseif(source MATCHES "^runtime/|/handler")
    set(kind HANDLER)
  else()
    set(kind SCALAR)
  endif()
  list(APPEND XLA_OPS_${kind}_SOURCES "${XLA_OPS_FFI_DIR}/${source}")
endforeach()

# nvcc spends most of a small file's time on its headers, so all kernels are compiled as one file.
set(XLA_OPS_CUDA_UNIT "${CMAKE_BINARY_DIR}/kernels.cu")
list(TRANSFORM XLA_OPS_CUDA_SOURCES REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE includes)
list(JOIN includes "" includes)
file(CONFIGURE OUTPUT "${XLA_OPS_CUDA_UNIT}" CONTENT "${includes}")

execute_process(
  COMMAND "${Python_EXECUTABLE}" -c
          "import jaxlib; print(jaxlib.__path__[0], jaxlib.__version__, sep=';')"
  OUTPUT_VARIABLE jaxlib OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
list(POP_FRONT jaxlib jaxlib_dir XLA_OPS_JAXLIB_VERSION)
include_directories(SYSTEM "${jaxlib_dir}/include")

# The handlers and the runtime, for these platforms: CPU, CUDA or both.
function(xla_ops_add_handlers)
  add_library(handlers OBJECT ${XLA_OPS_HANDLER_SOURCES})
  list(TRANSFORM ARGN PREPEND XLA_OPS_WITH_)
  # On the sources, since the precompiled header serves files without these too.
  set_source_files_properties(${XLA_OPS_HANDLER_SOURCES} PROPERTIES COMPILE_DEFINITIONS "${ARGN}")
  target_compile_definitions(handlers INTERFACE ${ARGN})
  target_precompile_headers(handlers PRIVATE "${XLA_OPS_FFI_DIR}/runtime/precompiled.h")
endfunction()

function(xla_ops_add_cpu_kernels target)
  set(instruction_sets baseline)
  if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
    list(APPEND instruction_sets avx2 avx512)
  endif()
  foreach(isa IN LISTS instruction_sets)
    string(TOUPPER ${isa} ISA)
    add_library(cpu_${isa} OBJECT ${XLA_OPS_VECTOR_SOURCES})
    target_compile_definitions(cpu_${isa} PRIVATE XLA_OPS_ISA_${ISA})
    target_precompile_headers(cpu_${isa} REUSE_FROM handlers)
    target_link_libraries(${target} PRIVATE cpu_${isa})
  endforeach()
  target_sources(cpu_baseline PRIVATE ${XLA_OPS_SCALAR_SOURCES})
endfunction()
