# The toolchain for 64-bit Arm Linux: Debian's cross compiler, the libraries that `./dev cross`
# unpacks, and qemu to run what is built.
set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(triplet aarch64-linux-gnu)
set(CMAKE_C_COMPILER ${triplet}-gcc)

get_filename_component(root ${CMAKE_CURRENT_LIST_DIR}/../build/arm64 ABSOLUTE)
set(CMAKE_SYSROOT ${root})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
set(ENV{PKG_CONFIG_SYSROOT_DIR} ${root})
set(ENV{PKG_CONFIG_LIBDIR} ${root}/usr/lib/${triplet}/pkgconfig:${root}/usr/share/pkgconfig)

set(TENON_OPENBLAS_LICENSE ${root}/usr/share/doc/libopenblas-pthread-dev/copyright CACHE FILEPATH "")
set(TENON_NANOPB_LICENSE ${root}/usr/share/doc/libnanopb-dev/copyright CACHE FILEPATH "")
set(TENON_INIH_LICENSE ${root}/usr/share/doc/libinih1/copyright CACHE FILEPATH "")
set(TENON_JANSSON_LICENSE ${root}/usr/share/doc/libjansson4/copyright CACHE FILEPATH "")
set(TENON_ZLIB_LICENSE ${root}/usr/share/doc/zlib1g/copyright CACHE FILEPATH "")
set(TENON_XXHASH_LICENSE ${root}/usr/share/doc/libxxhash-dev/copyright CACHE FILEPATH "")

set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64 -L ${root})
