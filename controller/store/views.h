#pragma once

enum {
    VIEW_PAGE_SIZE = 50 /* The rows on one page of a dashboard's list. */
};
