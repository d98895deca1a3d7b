find_package(Python3 REQUIRED COMPONENTS Interpreter)
file(GLOB suites RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS test_*.py)
foreach(suite IN LISTS suites)
  string(REGEX REPLACE "^test_|\\.py$" "" name ${suite})
  add_test(NAME end_to_end_${name} COMMAND Python3::Interpreter -B -m unittest ${suite}
           WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
  set_tests_properties(end_to_end_${name} PROPERTIES ENVIRONMENT
                       "EBBTIDE=$<TARGET_FILE:ebbtide>;XDG_CACHE_HOME=${CMAKE_CURRENT_BINARY_DIR}/cache")
endforeach()
