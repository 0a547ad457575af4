# For each architecture, a library like the emulator's that runs nvcc's PTX. None is built unasked.
set(here "${CMAKE_CURRENT_LIST_DIR}")
add_library(interpreter OBJECT EXCLUDE_FROM_ALL "${here}/arithmetic.cc" "${here}/collectives.cc"
            "${here}/conversions.cc" "${here}/memory.cc" "${here}/reader.cc" "${here}/schedule.cc")
target_compile_options(interpreter PRIVATE -O2 -march=native)

# Through nvcc, which knows where CUDA's headers are.
function(compile_with_nvcc object source)
  add_custom_command(
    OUTPUT ${object} DEPENDS "${source}" DEPFILE ${object}.d
    COMMAND nvcc -std=c++20 -O3 -c "${source}" -o ${object} -MD -MF ${object}.d ${ARGN}
            -I "${XLA_OPS_FFI_DIR}" -Xcompiler=-fPIC,-ffp-contract=off)
endfunction()

compile_with_nvcc(runtime.o "${here}/runtime.cc")
add_custom_target(stand_in_runtime DEPENDS runtime.o)
foreach(architecture 75 90)
  compile_with_nvcc(kernels_${architecture}.o "${XLA_OPS_CUDA_UNIT}" --expt-relaxed-constexpr
                    --no-compress -gencode arch=compute_${architecture},code=compute_${architecture})
  add_library(ptx_${architecture} MODULE EXCLUDE_FROM_ALL kernels_${architecture}.o runtime.o)
  add_dependencies(ptx_${architecture} stand_in_runtime)
  target_link_libraries(ptx_${architecture} PRIVATE handlers host interpreter)
  # Or a real runtime, which PyTorch may have loaded, would take the calls.
  target_link_options(ptx_${architecture} PRIVATE LINKER:--no-undefined LINKER:-Bsymbolic)
endforeach()
