"""Who is who: the one roster, and how a sheet's rows and a download's uploaders are found in it."""
