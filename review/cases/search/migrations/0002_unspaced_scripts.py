from django.db import migrations

# Cases in a script without spaces are indexed again, by pairs of letters.
AGAIN = "UPDATE search_searchentry SET words = NULL WHERE words::text ~ '[\u0e00-\u17ff\u3005-\U0002fa1f]'"


class Migration(migrations.Migration):
    dependencies = [("search", "0001_initial")]

    operations = [migrations.RunSQL(AGAIN, migrations.RunSQL.noop)]
