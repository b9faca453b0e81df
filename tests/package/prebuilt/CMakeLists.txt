# Stands in for the project while pip makes a wheel, and installs an existing build instead.
cmake_minimum_required(VERSION 3.25)
project(prebuilt LANGUAGES NONE)
install(SCRIPT $ENV{TENON_BUILD_DIR}/cmake_install.cmake ALL_COMPONENTS)
