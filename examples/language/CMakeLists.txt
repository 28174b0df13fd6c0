pkg_check_modules(JANSSON REQUIRED IMPORTED_TARGET jansson>=2.11)
pkg_check_modules(PCRE2 REQUIRED IMPORTED_TARGET libpcre2-8)
pkg_check_modules(XXHASH REQUIRED libxxhash>=0.8)
pkg_check_modules(UTF8PROC IMPORTED_TARGET libutf8proc)

add_library(language STATIC
    files.c
    metadata.c
    driver/decoder.c
    driver/driver.c
    tokenizer/encode.c
    tokenizer/from_gguf.c
    tokenizer/from_gpt2_files.c
    tokenizer/from_json.c
    tokenizer/json_tokens.c
    tokenizer/normalize.c
    tokenizer/pattern.c
    tokenizer/tokenizer.c
    tokenizer/utf8.c
    tokenizer/vocabulary.c
    tokenizer/word.c)
target_include_directories(language PUBLIC .)
target_include_directories(language SYSTEM PRIVATE ${XXHASH_INCLUDE_DIRS})
target_link_libraries(language PUBLIC tenon::io console PkgConfig::JANSSON PkgConfig::PCRE2 m)

# Without utf8proc, a tokenizer that asks for Unicode's form NFC is refused.
target_compile_definitions(language PRIVATE HAS_UTF8PROC=$<BOOL:${UTF8PROC_FOUND}>)
if(UTF8PROC_FOUND)
    target_link_libraries(language PRIVATE PkgConfig::UTF8PROC)
endif()
