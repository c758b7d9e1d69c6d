cmake_minimum_required(VERSION 3.20)
project(improve CXX)

find_package(supo 0.1 REQUIRED)
add_executable(improve improve.cpp)
target_link_libraries(improve PRIVATE supo::supo)
