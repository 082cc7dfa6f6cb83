# A test's arguments, folder and environment must reach it unchanged, and be its own tree's.
file(COPY ${CMAKE_CURRENT_SOURCE_DIR}/surroundings.sh DESTINATION ${CMAKE_CURRENT_BINARY_DIR})
add_test(NAME surroundings COMMAND surroundings.sh "a;b" "" "c d" ${CMAKE_CURRENT_BINARY_DIR})
set_tests_properties(surroundings PROPERTIES ENVIRONMENT "FOLDER=${CMAKE_CURRENT_BINARY_DIR};LIST=b")
if(CMAKE_VERSION VERSION_LESS 3.22)
  set_property(TEST surroundings APPEND PROPERTY ENVIRONMENT LIST=a:b)
else()
  set_tests_properties(surroundings PROPERTIES ENVIRONMENT_MODIFICATION LIST=path_list_prepend:a)
endif()
