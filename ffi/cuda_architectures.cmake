# Chooses what to build the CUDA kernels for. Each number is a compute capability without its dot.
#
# Machine code ("-real") runs on later cards of its major version. PTX ("-virtual") runs on every
# later card, once the driver has compiled it.
set(XLA_OPS_OLDEST_CARD 75)

# `known` are those that nvcc knows. `cards` are those present, or "every".
function(xla_ops_choose_architectures result known cards)
  list(SORT known COMPARE NATURAL)
  set(chosen "")
  if(cards STREQUAL "every")
    foreach(architecture IN LISTS known)
      if(architecture EQUAL XLA_OPS_OLDEST_CARD OR
         (architecture GREATER XLA_OPS_OLDEST_CARD AND architecture MATCHES "0$"))
        list(APPEND chosen ${architecture}-real)
        set(newest ${architecture})
      endif()
    endforeach()
    list(APPEND chosen ${newest}-virtual)
  else()
    foreach(card IN LISTS cards)
      if(card LESS XLA_OPS_OLDEST_CARD)
        message(WARNING "xla-ops has no kernels for sm_${card}: they need sm_${XLA_OPS_OLDEST_CARD}")
        continue()
      endif()
      foreach(architecture IN LISTS known)
        if(architecture LESS_EQUAL card)
          set(nearest ${architecture})
        endif()
      endforeach()
      list(APPEND chosen ${nearest}-real ${nearest}-virtual)
    endforeach()
  endif()
  if(NOT chosen)
    # The driver takes the newest that suits the card. sm_80 adds tensor cores for bfloat16 and
    # TF32, and sm_90 atomics of 16 bytes.
    set(chosen ${XLA_OPS_OLDEST_CARD}-virtual 80-virtual 90-virtual)
  endif()
  list(REMOVE_DUPLICATES chosen)
  set(${result} "${chosen}" PARENT_SCOPE)
endfunction()

# Unlike CUDA's own list, this one has the cards that CUDA_VISIBLE_DEVICES hides.
function(xla_ops_find_cards result)
  execute_process(COMMAND nvidia-smi --query-gpu=compute_cap --format=csv,noheader
                  OUTPUT_VARIABLE listed RESULT_VARIABLE status ERROR_QUIET)
  set(cards "")
  if(status EQUAL 0)
    string(REGEX MATCHALL "[0-9]+\\.[0-9]" cards "${listed}")
    string(REPLACE "." "" cards "${cards}")
  endif()
  set(${result} "${cards}" PARENT_SCOPE)
endfunction()
