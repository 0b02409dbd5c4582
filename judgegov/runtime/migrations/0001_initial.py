from django.db import migrations, models


class Migration(migrations.Migration):

    initial = True

    dependencies = [
    ]

    operations = [
        migrations.CreateModel(
            name='JobStatus',
            fields=[
                ('name', models.CharField(max_length=200, primary_key=True, serialize=False)),
                ('queue', models.CharField(max_length=20)),
                ('finished_at', models.DateTimeField()),
                ('error', models.CharField(blank=True, help_text="The exception's type, never its message.", max_length=200)),
            ],
        ),
    ]
