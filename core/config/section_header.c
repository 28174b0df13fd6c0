#include "config/section_header.h"
#include "base/compiler.h"
#include "base/error.h"
#include "base/text/spelling.h"
#include "config/text.h"

#include <stdio.h>
#include <string.h>

/* `subject` is NULL if the nearest type takes none. */
static tn_status refuse_header(const char *written, const nearest_word *type, const char *subject)
{
    char hint[128] = "; expected";
    if (nearest_is_typo(type)) {
        const char *name = subject && !*subject ? "NAME" : subject;
        snprintf(hint, sizeof hint, "; did you mean [%s%s%.80s]? Expected", type->best,
                 name ? "." : "", name ? name : "");
    }
    return fail(TN_ERR_CONFIG, "unknown section [%.80s]%s [tenon], [backend.NAME] or [device.NAME]",
                written, hint);
}

tn_status section_header_parse(arena *memory, char *header, config_section *section)
{
    static const char *const types[] = {"tenon", "backend", "device"};
    const char *written = arena_copy(memory, header);
    if (!written) {
        return failed();
    }
    char *joint = header + strcspn(header, strchr(header, '.') ? "." : " :_-/");
    bool dotted = *joint == '.';
    const char *subject = *joint ? text_trim(joint + 1) : "";
    *joint = '\0';
    nearest_word nearest = {.word = text_trim(header)};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        nearest_offer(&nearest, types[i]);
        section->type = nearest.best == types[i] ? (section_type)i : section->type;
    }
    bool has_subject = section->type != SECTION_TENON;
    if (nearest.distance || (has_subject ? !dotted || !*subject : strcmp(written, "tenon") != 0)) {
        return refuse_header(written, &nearest, has_subject ? subject : NULL);
    }
    section->name = types[section->type];
    if (!has_subject) {
        return TN_OK;
    }
    if ((section->type == SECTION_BACKEND && backend_name_check(subject) != TN_OK) ||
        !(section->subject = device_name_parse(memory, subject)) ||
        backend_name_check(section->subject->backend) != TN_OK) {
        return failed();
    }
    section->name = arena_printf(memory, "%s.%s", section->name, section->subject->text);
    return section->name ? TN_OK : failed();
}
