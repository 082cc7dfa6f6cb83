# A project that knows nothing of streamsan. SAMPLE is a build of ../sample.cu.
cmake_minimum_required(VERSION 3.20)
project(sample NONE)
include(CTest)

add_test(NAME clean COMMAND ${SAMPLE} clean)
add_test(NAME no_cuda COMMAND true)
add_test(NAME error COMMAND ${SAMPLE} error)
add_test(NAME warning COMMAND ${SAMPLE} warning)
set_tests_properties(warning PROPERTIES FAIL_REGULAR_EXPRESSION "warning|error")
add_test(NAME mode_dependent COMMAND ${SAMPLE} per-thread-warning)

add_test(NAME own_preload
  COMMAND sh -c "echo $LD_PRELOAD | grep -q libm.so && $0 error" ${SAMPLE})
set_tests_properties(own_preload PROPERTIES ENVIRONMENT LD_PRELOAD=libm.so.6)

# ctest judges these by other means than a zero exit status.
foreach(step clean error)
  add_test(NAME regex_${step} COMMAND ${SAMPLE} ${step} print)
  set_tests_properties(regex_${step} PROPERTIES PASS_REGULAR_EXPRESSION "sample passed")
  add_test(NAME will_fail_${step} COMMAND ${SAMPLE} ${step} fail)
  set_tests_properties(will_fail_${step} PROPERTIES WILL_FAIL TRUE)
endforeach()
add_test(NAME skipped COMMAND ${SAMPLE} fail)
set_tests_properties(skipped PROPERTIES SKIP_RETURN_CODE 3)

add_test(NAME slow_error COMMAND ${SAMPLE} error hang)
set_tests_properties(slow_error PROPERTIES TIMEOUT 3 LABELS special)
add_test(NAME broken COMMAND ${SAMPLE} clean fail)
set_tests_properties(broken PROPERTIES LABELS special)

if(ENV_COMMANDS)
  set(error_if_preloaded sh -c "echo $LD_PRELOAD | grep -q libm.so && $0 error" ${SAMPLE})
  add_test(NAME by_env COMMAND env A=1 LD_PRELOAD=libm.so.6 ${error_if_preloaded})
  add_test(NAME by_cmake COMMAND ${CMAKE_COMMAND} -E env LD_PRELOAD=libm.so.6 ${error_if_preloaded})
endif()
if(EXTRA_TEST)
  add_test(NAME extra COMMAND ${SAMPLE} clean)
endif()
add_subdirectory(nested)
