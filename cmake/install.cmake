# What `cmake --install` installs; see docs/building.md. The folders are fixed, because the program
# finds its plug-in, and the CMake package finds the rest, by their paths from one another.
include(CMakePackageConfigHelpers)
set(CMAKE_INSTALL_DEFAULT_COMPONENT_NAME supo)

set_target_properties(supo PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS supo RUNTIME DESTINATION bin)
if(TARGET supo_mpi)
  install(TARGETS supo_mpi LIBRARY DESTINATION lib/supo COMPONENT mpi)
endif()

install(CODE "set(program [[$<TARGET_FILE:supo>]])")
install(SCRIPT cmake/install_generated.cmake)
install(FILES README.md CHANGELOG.md LICENSE DESTINATION share/doc/supo)
install(DIRECTORY docs examples DESTINATION share/doc/supo PATTERN build EXCLUDE)
install(DIRECTORY corpora DESTINATION share/doc/supo FILES_MATCHING PATTERN *.c PATTERN records EXCLUDE)

install(PROGRAMS tools/serve-llm DESTINATION share/supo/tools)
install(FILES tools/lib/setup.sh tools/lib/private_packages.sh tools/lib/fetch_model.py tools/lib/to_gguf.py
        DESTINATION share/supo/tools/lib)
file(CREATE_LINK ../share/supo/tools/serve-llm ${PROJECT_BINARY_DIR}/supo-serve-llm SYMBOLIC)
install(FILES ${PROJECT_BINARY_DIR}/supo-serve-llm DESTINATION bin)

# The library is one archive of every part below the command line.
add_library(libsupo STATIC)
get_directory_property(parts DIRECTORY src BUILDSYSTEM_TARGETS)
foreach(part IN LISTS parts)
  get_target_property(type ${part} TYPE)
  if(type STREQUAL STATIC_LIBRARY AND NOT part STREQUAL supo_cli)
    target_sources(libsupo PRIVATE $<TARGET_OBJECTS:${part}>)
  endif()
endforeach()
set_target_properties(libsupo PROPERTIES OUTPUT_NAME supo LINKER_LANGUAGE CXX)
add_dependencies(supo libsupo)
install(TARGETS libsupo ARCHIVE DESTINATION lib)
install(DIRECTORY include/supo DESTINATION include)

# The public headers include no other library's, so a user needs no development packages: only the
# shared libraries that the program needs too, by their sonames, and a copy of each static one.
set(dependencies ${Z3_LINK_LIBRARIES} ${ELFUTILS_LINK_LIBRARIES} ${ZSTD_LINK_LIBRARIES}
    ${IBERTY_LIBRARY})
foreach(target CURL::libcurl Boost::json fmt::fmt asmjit::asmjit Zydis::Zydis)
  get_target_property(file ${target} LOCATION)
  list(APPEND dependencies ${file})
endforeach()
list(REMOVE_DUPLICATES dependencies)
foreach(file IN LISTS dependencies)
  cmake_path(GET file FILENAME name)
  cmake_path(GET file PARENT_PATH folder)
  if(name MATCHES "\\.a$")
    file(REAL_PATH ${file} file)
    install(FILES ${file} DESTINATION lib/supo RENAME ${name})
  else()
    execute_process(COMMAND ${CMAKE_OBJDUMP} -p ${file} OUTPUT_VARIABLE headers)
    if(headers MATCHES "SONAME +([^\n]+)")
      set(name ${CMAKE_MATCH_1})
    endif()
    list(APPEND SUPO_LIBRARY_FOLDERS ${folder})
  endif()
  list(APPEND SUPO_LIBRARY_NAMES ${name})
endforeach()
list(REMOVE_DUPLICATES SUPO_LIBRARY_FOLDERS)

configure_file(cmake/supoConfig.cmake.in package/supoConfig.cmake @ONLY)
write_basic_package_version_file(package/supoConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(DIRECTORY ${PROJECT_BINARY_DIR}/package/ DESTINATION lib/cmake/supo)
install(FILES cmake/Supo.cmake DESTINATION lib/cmake/supo)
