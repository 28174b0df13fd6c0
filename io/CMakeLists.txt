# libtenon-io. It uses the public API alone.
pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(ZLIB REQUIRED IMPORTED_TARGET zlib>=1.2.9)

add_library(tenon_io SHARED
    file.c foreign.c formats.c in_place.c load.c message.c open.c parts.c source.c stream.c
    gguf/convert.c gguf/fields.c gguf/header.c gguf/metadata.c gguf/rows.c gguf/split.c
    gguf/types.c
    json/reader.c json/seed.c
    npy/read.c npy/write.c
    npz/npz.c npz/zip.c
    safetensors/limits.c safetensors/quantized_read.c safetensors/quantized_write.c
    safetensors/read.c safetensors/shards.c safetensors/write.c
    saving/attributes.c saving/descriptor.c saving/destination.c saving/draft.c saving/save.c)
add_library(tenon::io ALIAS tenon_io)
target_include_directories(tenon_io PRIVATE .)
target_link_libraries(tenon_io
    PUBLIC tenon::tenon PRIVATE PkgConfig::JANSSON PkgConfig::ZLIB Threads::Threads)
set_target_properties(tenon_io PROPERTIES OUTPUT_NAME tenon-io EXPORT_NAME io)
tenon_library(tenon_io)

# nodelete: a tensor that uses a file in place calls back into this library when it is freed.
target_link_options(tenon_io PRIVATE LINKER:-z,nodelete)

install(TARGETS tenon_io EXPORT tenon
    LIBRARY DESTINATION lib COMPONENT runtime NAMELINK_COMPONENT development)
