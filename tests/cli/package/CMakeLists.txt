# A project that uses the CMake package. SAMPLE is a build of ../sample.cu.
cmake_minimum_required(VERSION 3.20)
project(package_user C)
enable_testing()
find_package(streamsan 0.1 REQUIRED)

add_executable(uses_header uses_header.c)
target_link_libraries(uses_header PRIVATE streamsan::streamsan)
add_test(NAME uses_header COMMAND uses_header)

add_test(NAME unchecked COMMAND ${SAMPLE} error)
add_test(NAME checked COMMAND ${SAMPLE} error)
add_test(NAME strict COMMAND ${SAMPLE} legacy)
add_test(NAME lenient COMMAND ${SAMPLE} legacy)
streamsan_check_tests(uses_header checked lenient)
streamsan_check_tests(strict ${EXTRA_WORD} OPTIONS --expect=per-thread ${EXTRA_OPTION})

foreach(step clean error)
  add_test(NAME ${step}_then_skip COMMAND ${SAMPLE} ${step} print)
  set_tests_properties(${step}_then_skip PROPERTIES SKIP_REGULAR_EXPRESSION "sample passed")
  streamsan_check_tests(${step}_then_skip)
endforeach()

# As gtest_discover_tests does: these tests exist only once ctest reads the file.
file(WRITE "${PROJECT_BINARY_DIR}/found.cmake"
  "add_test(found_error [[${SAMPLE}]] error)\nadd_test(found_other [[${SAMPLE}]] error)\n")
set_property(DIRECTORY APPEND PROPERTY TEST_INCLUDE_FILES "${PROJECT_BINARY_DIR}/found.cmake")
add_test(NAME added_error COMMAND ${SAMPLE} error)
streamsan_check_tests(MATCHING "_error$")
