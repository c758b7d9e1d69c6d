# Debian packages. The MPI plug-in has one of its own, so that supo does not depend on an MPI.
set(CPACK_GENERATOR DEB)
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_DIRECTORY ${PROJECT_BINARY_DIR})
set(CPACK_PACKAGE_CONTACT "The supo project" CACHE STRING "The packages' Maintainer field")
set(CPACK_DEB_COMPONENT_INSTALL ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)

set(CPACK_DEBIAN_SUPO_PACKAGE_NAME supo)
set(CPACK_DEBIAN_SUPO_PACKAGE_DEPENDS binutils)
set(CPACK_DEBIAN_SUPO_PACKAGE_RECOMMENDS "gcc, libc6-dev, python3-numpy, ${SUPO_LIBCLANG_PACKAGE}")
set(CPACK_DEBIAN_SUPO_PACKAGE_SUGGESTS "clang, linux-perf, supo-mpi")
set(CPACK_DEBIAN_SUPO_DESCRIPTION "Searches for faster code for a function, and proves that it does the same
thing. This package has the program, the C++ library and the CMake module.")

set(CPACK_DEBIAN_MPI_PACKAGE_NAME supo-mpi)
set(CPACK_DEBIAN_MPI_PACKAGE_DEPENDS "supo (= ${PROJECT_VERSION})")
set(CPACK_DEBIAN_MPI_DESCRIPTION "This plug-in lets one search run on many machines, under mpirun or Slurm.")

include(CPack)
