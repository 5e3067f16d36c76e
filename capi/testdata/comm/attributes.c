// Attributes are copied and deleted through their keys' functions, and objects keep their names.
// ranks: 1
#include "check.h"

static char deleted[16];
static int refuses;

static int next_letter(MPI_Comm comm, int key, void *extra, void *in, void *out, int *keep) {
    (void)comm, (void)key, (void)extra;
    *(char **)out = (char *)in + 1;
    *keep = 1;
    return refuses ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static int note(MPI_Comm comm, int key, void *value, void *extra) {
    (void)comm, (void)key, (void)extra;
    if (refuses)
        return MPI_ERR_OTHER;
    deleted[strlen(deleted)] = *(char *)value;
    return MPI_SUCCESS;
}

int main(void) {
    start();
    return_errors();
    static char letters[] = "abcdef";
    char *value, name[MPI_MAX_OBJECT_NAME];
    int copied, dropped, of_type, found, length, *bound;
    MPI_Comm a, b;
    MPI_Comm_create_keyval(next_letter, note, &copied, NULL);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, note, &dropped, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &a);
    MPI_Comm_set_attr(a, copied, letters);
    MPI_Comm_set_attr(a, copied, letters + 1);
    MPI_Comm_set_attr(a, dropped, letters + 3);
    MPI_Comm_dup(a, &b);
    MPI_Comm_get_attr(b, copied, &value, &found);
    CHECK(found && *value == 'c');
    MPI_Comm_get_attr(b, dropped, &value, &found);
    CHECK(!found);
    MPI_Comm_free(&b);
    MPI_Comm_delete_attr(a, dropped);

    refuses = 1;
    FAILS(MPI_Comm_dup(a, &b), MPI_ERR_OTHER);
    FAILS(MPI_Comm_delete_attr(a, copied), MPI_ERR_OTHER);
    refuses = 0;
    MPI_Comm_set_attr(MPI_COMM_SELF, copied, letters + 4);
    MPI_Comm_set_attr(MPI_COMM_SELF, dropped, letters + 5);
    MPI_Comm_free_keyval(&copied); // which its attributes outlive
    EQUAL(copied, MPI_KEYVAL_INVALID);

    MPI_Datatype type;
    MPI_Type_create_keyval(MPI_TYPE_DUP_FN, MPI_TYPE_NULL_DELETE_FN, &of_type, NULL);
    MPI_Type_set_attr(MPI_INT, of_type, letters);
    MPI_Type_dup(MPI_INT, &type);
    MPI_Type_get_attr(type, of_type, &value, &found);
    CHECK(found && value == letters);
    FAILS(MPI_Comm_get_attr(a, of_type, &value, &found), MPI_ERR_KEYVAL);
    FAILS(MPI_Comm_set_attr(a, MPI_TAG_UB, letters), MPI_ERR_KEYVAL);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_TAG_UB, &bound, &found);
    CHECK(found && *bound >= 32767);
    MPI_Comm_get_attr(MPI_COMM_WORLD, MPI_IO, &bound, &found);
    CHECK(found && *bound == MPI_ANY_SOURCE);

    MPI_Type_get_name(MPI_INT, name, &length);
    CHECK(!strcmp(name, "MPI_INT"));
    MPI_Type_get_name(type, name, &length);
    EQUAL(length, 0);
    MPI_Comm_set_name(a, "mine");
    MPI_Comm_get_name(a, name, &length);
    CHECK(!strcmp(name, "mine") && length == 4);
    MPI_Type_free(&type);
    MPI_Type_delete_attr(MPI_INT, of_type);
    MPI_Type_free_keyval(&of_type);
    MPI_Comm_free(&a);
    MPI_Comm_free_keyval(&dropped);
    MPI_Finalize();
    CHECK(!strcmp(deleted, "acdbfe")); // those of MPI_COMM_SELF go last, the latest first
    return 0;
}
