# Runs at installation: supo, at the path `program`, writes its own manual page and completions.

function(install_generated kind path)
  set(path "${CMAKE_INSTALL_PREFIX}/share/${path}")
  set(file "$ENV{DESTDIR}${path}")
  message(STATUS "Installing: ${file}")
  cmake_path(GET file PARENT_PATH folder)
  file(MAKE_DIRECTORY "${folder}")
  execute_process(COMMAND "${program}" --generate ${kind} OUTPUT_FILE "${file}" COMMAND_ERROR_IS_FATAL ANY)
  file(CHMOD "${file}" PERMISSIONS OWNER_READ OWNER_WRITE GROUP_READ WORLD_READ)
  set(CMAKE_INSTALL_MANIFEST_FILES ${CMAKE_INSTALL_MANIFEST_FILES} "${path}" PARENT_SCOPE)
endfunction()

install_generated(man man/man1/supo.1)
install_generated(bash bash-completion/completions/supo)
# Debian's zsh does not look in /usr/share/zsh/site-functions.
if(CMAKE_INSTALL_PREFIX MATCHES "/DEB/.*/usr$|^/usr$" AND EXISTS /etc/debian_version)
  install_generated(zsh zsh/vendor-completions/_supo)
else()
  install_generated(zsh zsh/site-functions/_supo)
endif()
